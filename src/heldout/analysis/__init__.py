"""Intervals, comparisons and the correction for selection: pure functions of predictions."""
