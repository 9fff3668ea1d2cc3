"""The decorators for code that Numba compiles.

The very first click after an install waits for its kernels, so they are written to compile quickly. They are plain
loops over numbers, and the caller hands in the arrays that they fill. Each NumPy function in a kernel is compiled
too: `np.zeros` takes a tenth of a second, an expression on whole arrays a third, and a sort or `np.array` up to one.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Return a decorator that compiles a function at its first call, and keeps that on the disk.

    The options are those of `numba.njit`. By default, other threads run beside the function.
    """
    options = {"cache": True, "nogil": True, "no_cfunc_wrapper": True} | options
    return cast(Callable[[Function], Function], numba.njit(**options))


def inlined(function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    return register_jitable(forceinline=True)(function)
