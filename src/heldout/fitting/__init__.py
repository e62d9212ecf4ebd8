"""Fit on some rows, predict others: the one step that tuning and the engine both loop over."""
