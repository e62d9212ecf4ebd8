"""New rows without labels, held against those of training."""
