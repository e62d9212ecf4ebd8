"""The compiled loops.

Numba renews a kernel's cache only when the kernel's own file changes. So after editing a function
that another file calls, delete ``__pycache__`` here.
"""
