"""Series in time: their spacing, their history, and what it says of later periods."""
