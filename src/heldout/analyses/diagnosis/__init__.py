"""Why a model is not better: its curves, its bias and variance, and the verdict on them."""
