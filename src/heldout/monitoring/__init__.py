"""What new rows without labels can tell: what has shifted, and which score to expect."""
