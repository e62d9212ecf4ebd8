"""The sections of a report. Each function makes one, or returns None where it does not apply."""
