"""Weak segments: short rules for the rows on which a model does worst."""
