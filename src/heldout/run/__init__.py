"""A run: its summary, its folder and the files in it, and the upgrade of earlier formats."""
