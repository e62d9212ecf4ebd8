"""Learning a preparation from training rows: cleaning, scaling, selection and resampling."""
