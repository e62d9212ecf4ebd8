"""A linear model as an equation in the units of the table's own columns."""
