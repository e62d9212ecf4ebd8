"""The coefficients of a linear model, in the units of its columns."""
