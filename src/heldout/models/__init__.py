"""Preparation, tuning, shared fits and the built-in models."""
