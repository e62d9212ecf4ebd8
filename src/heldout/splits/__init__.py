"""Splitting rows for training and testing. A scheme can split any subset of the rows again."""
