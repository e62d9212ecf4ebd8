"""Procedures: a learner with its preparation and its tuning, and how they are fitted as one."""
