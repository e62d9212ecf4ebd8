"""The public functions and their results, which wire the other packages together."""
