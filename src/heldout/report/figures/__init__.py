"""Figures, drawn from the JSON of a result alone. Each function takes it and optional axes."""
