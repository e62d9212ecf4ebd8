"""From a file or a frame to a ``Dataset``: how its columns are read, and how its rows are split."""
