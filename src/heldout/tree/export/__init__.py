"""A tree or a rule list in forms for people and for other programs."""
