"""Scores with intervals, comparisons, and the correction for choosing."""
