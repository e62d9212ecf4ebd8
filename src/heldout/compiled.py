"""The decorators that compile a function with Numba. No other module sets Numba's options.

Only Python can call a ``kernel`` or a ``kernel_without_allocation``. Only compiled code can call
the others, which saves the time to compile their wrappers, and they cannot create arrays.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from typing import Any

from numba import njit

Decorator = Callable[..., Any]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that releases the GIL and divides by zero as NumPy does.

    The machine code is cached if there is a folder that it can be written to. If there is none,
    each process compiles the function again.
    """
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        compiled = njit(function, cache=True, **options)
    except RuntimeError as error:
        # Numba has no error class of its own for finding no writable folder.
        if "no locator available" not in str(error):
            raise
        return njit(function, **options)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return compiled(*arguments, **keywords)
        except OSError:  # the function is compiled, but the disk is too full to cache it
            # The cache's index is written first, and may now name an older file. This empties it.
            with suppress(OSError):
                njit(function, cache=True).recompile()
            return compiled(*arguments, **keywords)

    return call


# Turns off reference counting, and with it the creation of arrays. Counting the references to
# some thirty arrays at each call takes longer than splitting a small node of a tree does.
# The option is private to Numba, which has no public one for this.
_NO_ALLOCATION: dict[str, Any] = {"_nrt": False}
_for_kernels = partial(njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)

kernel_without_allocation: Decorator = partial(kernel, **_NO_ALLOCATION)
"""Compiles a ``kernel`` that creates no array, and so need not count references."""

step: Decorator = partial(_for_kernels, **_NO_ALLOCATION)
"""Compiles a function that only kernels call."""

inlined_step: Decorator = partial(step, forceinline=True)
"""Compiles a ``step`` of an inner loop, whose machine code is copied into each caller."""

reordering_step: Decorator = partial(step, fastmath={"reassoc", "contract"})
"""Compiles a ``step`` that may add in any order, so that it can add several numbers at once."""

merged_step: Decorator = partial(_for_kernels, inline="always")
"""Compiles a function as part of its caller's source.

This shortens compilation, since each level of calls optimises all the code below it again.
"""
