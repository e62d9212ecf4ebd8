"""The checks: what makes a score too good, or a table unfit for its question."""
