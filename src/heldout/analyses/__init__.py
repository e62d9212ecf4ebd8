"""One module for each thing that a run finds out: its type, computation, words and figures."""
