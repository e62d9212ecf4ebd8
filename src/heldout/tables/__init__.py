"""From a file to a typed DataFrame, with notes on how it was read."""
