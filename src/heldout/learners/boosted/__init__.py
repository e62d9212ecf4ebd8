"""Gradient boosting on binned columns: the rounds, and a kernel for each shape of tree."""
