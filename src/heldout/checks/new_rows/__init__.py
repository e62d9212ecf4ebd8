"""Checks of new rows against those of training."""
