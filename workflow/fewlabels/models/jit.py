"""Just-in-time compilation of inner loops with Numba."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, cast

import numba
import platformdirs


def compile_function[F: Callable[..., object]](**options: Any) -> Callable[[F], F]:
    """Return `numba.njit(**options)`, with the machine code cached in the user's cache directory.

    Numba's default cache is inside the installation. If no cache directory is writable, the
    function is compiled once in each process.
    """
    njit = partial(numba.njit, error_model="numpy", **options)

    def compile_function(function: F) -> F:
        settings: Any = numba.config
        configured = settings.CACHE_DIR
        settings.CACHE_DIR = configured or str(platformdirs.user_cache_path("fewlabels") / "numba")
        try:
            return cast(F, njit(cache=True)(function))
        except RuntimeError:  # Numba found no writable cache directory.
            return cast(F, njit(cache=False)(function))
        finally:
            settings.CACHE_DIR = configured

    return compile_function


def enable_slp_vectorizer[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Set NUMBA_SLP_VECTORIZE for the calls of `function`, since Numba compiles during a call.

    LLVM then merges like scalar operations into vector instructions, with the same rounding. Use
    it for plain arithmetic only: Numba turns it off because it miscompiled calls of exp and log.
    """
    settings: Any = numba.config
    configured = settings.SLP_VECTORIZE

    @wraps(function)
    def call_function(*args: P.args, **kwargs: P.kwargs) -> R:
        settings.SLP_VECTORIZE = 1
        try:
            return function(*args, **kwargs)
        finally:
            settings.SLP_VECTORIZE = configured

    return call_function
