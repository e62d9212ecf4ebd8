"""Each metric with its direction, its range and the kind of prediction that it needs."""
