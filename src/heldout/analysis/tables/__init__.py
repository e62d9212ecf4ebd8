"""The tables behind the figures and the lists of a report."""
