"""Figures, drawn from a summary alone. Each function takes axes or None, and returns axes."""
