"""The summary of a run: the JSON that programs read, and that every report is made from.

Each key is a field of one of these types. ``format`` has the format number, and reads stored JSON.
"""
