"""Fitting, asking and describing estimators that heldout did not write."""
