"""The dialects of SQL, and how each reads a column as heldout does."""
