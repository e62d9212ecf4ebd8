"""The ways to prune. Each is a function from a ``Context`` to a ``Pruned``."""
