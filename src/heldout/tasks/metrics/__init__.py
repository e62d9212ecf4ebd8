"""Each metric, on counts and weights, so that many bootstrap draws take one pass."""
