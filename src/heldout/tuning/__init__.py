"""Choosing among candidates, and learning a decision, from inner held-out predictions."""
