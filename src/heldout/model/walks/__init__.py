"""A predictor's raw outputs on the way from a background row to a row, one column at a time.

A step changes only a small part of a sum of terms, of trees or of nearnesses. So a whole walk costs
about as much as two or three predictions, however many steps it has.
"""
