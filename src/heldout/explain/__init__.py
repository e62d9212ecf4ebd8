"""What a model has learned, why it predicts what it does, and how far off it may be."""
