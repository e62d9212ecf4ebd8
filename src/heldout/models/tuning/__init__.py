"""The parts of ``Tuned``: its candidates, their scores, and the decision that follows."""
