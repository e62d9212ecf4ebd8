"""What the verbs return: results and diagnoses, and the ways in which they are shown."""
