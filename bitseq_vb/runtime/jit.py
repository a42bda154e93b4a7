"""The decorators that hold our Numba flags. Kernels compile on first use and release the GIL."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import config, event

from bitseq_vb.runtime.cache import folder_for

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It fills the arrays it is given and makes none.

    Without allocation Numba needs no reference counts, which otherwise dominate short loops.
    """
    return _cached(function, _nrt=False)


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that they vectorise."""
    return _cached(function, _nrt=False, fastmath={"reassoc", "contract"})


def allocating_kernel(function: Function) -> Function:
    """A `kernel` that may make arrays of its own."""
    return _cached(function)


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call. It becomes part of each caller."""
    return _compiled(function, _nrt=False, forceinline=True, no_cpython_wrapper=True)


def subroutine(function: Function) -> Function:
    """Like `inlined`, for code that is long or seldom run."""
    return _compiled(function, _nrt=False, no_cpython_wrapper=True)


def _compiled(function: Function, **flags: Any) -> Function:
    compile_lazily = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **flags)
    return cast(Function, compile_lazily(function))


def _cached(function: Function, **flags: Any) -> Function:
    folder = folder_for(function.__module__)
    # Numba reads this setting as it decorates; other users of Numba keep theirs.
    settings: Any = config
    theirs, settings.CACHE_DIR = settings.CACHE_DIR, str(folder or "")
    try:
        return _compiled(function, cache=folder is not None, **flags)
    finally:
        settings.CACHE_DIR = theirs


@contextmanager
def on_first_compilation(announce: Callable[[], object]) -> Iterator[None]:
    """Call `announce` if a kernel is not in the cache, as compiling takes a while."""
    pending = [announce]

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
