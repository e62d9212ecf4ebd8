"""Reading a table from a file as its author meant it, and writing one."""
