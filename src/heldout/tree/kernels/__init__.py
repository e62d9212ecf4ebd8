"""The compiled loops. Numba caches each by the date of its own file, so after editing one that
another file calls, delete ``__pycache__`` here."""
