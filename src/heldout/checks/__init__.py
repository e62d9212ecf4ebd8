"""Checks on the data and on the results, one finding a module."""
