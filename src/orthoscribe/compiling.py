"""The decorators for code that Numba compiles.

The very first click after an install waits for its kernels, so they are written to compile quickly. They are plain
loops over numbers, and the caller hands in the arrays that they fill. Each NumPy function in a kernel is compiled
too: `np.zeros` takes a tenth of a second, an expression on whole arrays a third, and a sort or `np.array` up to one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function | None = None, **options: Any) -> Any:
    """Compile a function at its first call from Python, and keep that on the disk. Other threads run beside it."""
    if function is None:
        return partial(kernel, **options)
    return numba.njit(**{"cache": True, "nogil": True, "no_cfunc_wrapper": True} | options)(function)


def inlined(function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    return cast(Function, register_jitable(forceinline=True)(function))
