"""Pure functions of held-out predictions: scores, intervals, comparisons and tables."""
