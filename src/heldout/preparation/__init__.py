"""Learning the steps of a preparation from training rows. ``model/`` has what they come to."""
