"""Growing, pruning, rules and export."""
