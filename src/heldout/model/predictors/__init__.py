"""The few kinds of predictor that all built-in learners come down to."""
