"""Intervals, comparisons and the correction for selection."""
