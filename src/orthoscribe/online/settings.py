"""The parameters of the kernel learners, which their scikit-learn and River forms share."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral, Real
from typing import Any

from orthoscribe.errors import UsageError

KERNELS = ("gaussian", "linear", "polynomial")


@dataclass(eq=False, repr=False)
class KernelSettings:
    """`margin` is the paper's rho and `decay` its tau. `c_labelled` and `c_unlabelled` cap a step. Beyond `budget`
    support vectors, the one with the smallest coefficient is dropped.

    `kernel` is "gaussian", exp(-gamma |a - b|^2); "linear", a.b; or "polynomial", (gamma a.b + offset)^degree.
    """

    gamma: float = 1.0
    margin: float = 1.0
    decay: float = 0.01
    c_labelled: float = 1.0
    c_unlabelled: float = 0.1
    epsilon: float = 0.2
    budget: int = 256
    _: KW_ONLY
    kernel: str = "gaussian"
    degree: int = 2
    offset: float = 1.0


@dataclass(eq=False, repr=False)
class ClassifierSettings(KernelSettings):
    """The kernel settings, and a margin for the false class. If that is None, `margin` serves for both."""

    _: KW_ONLY
    negative_margin: float | None = None


@dataclass(eq=False, repr=False)
class RegressorSettings(KernelSettings):
    """The kernel settings, with defaults that suit targets of about unit size."""

    margin: float = 0.05
    epsilon: float = 0.5


def settings_of(holder: Any, kind: Any = None) -> dict[str, Any]:
    """Return a dataclass's parameters by name, or only those that the dataclass `kind` has."""
    return {each.name: getattr(holder, each.name) for each in fields(kind or holder)}


def _whole(least: int, most: int = 2**62) -> tuple[str, Callable[[Any], bool]]:
    limits = f"{least} or more" if most == 2**62 else f"from {least} to {most:,}"
    return f"a whole number, {limits}", lambda value: isinstance(value, Integral) and least <= int(value) <= most


_POSITIVE = "above 0", lambda value: 0 < value < 1e100
_FINITE = "0 or more, and finite", lambda value: 0 <= value < 1e100
_ANY_SIZE = "0 or more", lambda value: value >= 0
_LIMITS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "gamma": _POSITIVE,
    "margin": _POSITIVE,
    "negative_margin": _POSITIVE,
    "offset": _FINITE,
    "decay": ("at least 0 and below 1", lambda value: 0 <= value < 1),
    "c_labelled": _ANY_SIZE,
    "c_unlabelled": _ANY_SIZE,
    "epsilon": _ANY_SIZE,
    "budget": _whole(1),
    "degree": _whole(1, 20),
    "ranks": _whole(2, 10_000),
    "labels": _whole(1),
    "check_every": _whole(0),
    "window": _whole(1, 1_000_000),
    "queue": _whole(0, 10_000),
    "threshold": ("above 0", lambda value: value > 0),
    "takeover": _FINITE,
}


def check_settings(**settings: Any) -> None:
    """Raise a UsageError for the first setting that is out of range. Unknown names are not checked."""
    for name, value in settings.items():
        if name == "kernel" and value not in KERNELS:
            raise UsageError(f"kernel must be one of {', '.join(KERNELS)}, not {value!r}.")
        if name in _LIMITS and (value is not None or name != "negative_margin"):
            allowed, holds = _LIMITS[name]
            if not isinstance(value, Real) or not holds(value if isinstance(value, Integral) else float(value)):
                raise UsageError(f"{name} must be {allowed}, not {value!r}.")
