"""Runs and their summaries, what can be done with a run, and the public faces of both."""
