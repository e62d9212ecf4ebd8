"""Procedures, which are models before they are fitted, and the jobs that fit them."""
