"""The parts of ``extra_boosting``: its bins, its kernel, and the rounds that the kernel runs."""
