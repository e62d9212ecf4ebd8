"""Checks of the rows and columns."""
