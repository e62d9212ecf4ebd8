"""Checks of the held-out scores."""
