"""Schemes: recipes that can split any subset of rows again."""
