"""The ways to prune, one a module. Each is a function from a ``Context`` to a ``Pruned``."""
