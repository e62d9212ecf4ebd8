"""A fitted model as arrays and plain values: schema, preparation, predictor and decision."""
