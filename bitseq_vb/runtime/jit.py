"""The decorators that hold our Numba flags. Kernels compile on first use and release the GIL."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from bitseq_vb.runtime.cache import folder_for, numba_settings

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It fills the arrays it is given and makes none.

    Without allocation Numba needs no reference counts, which otherwise dominate short loops.
    """
    return _cached(function)


def summing_kernel(function: Function) -> Function:
    """A `kernel` whose sums may be reordered, so that they vectorise."""
    return _cached(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call. It becomes part of each caller."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True)


def subroutine(function: Function) -> Function:
    """Like `inlined`, for code that is long or seldom run."""
    return _compiled(function, no_cpython_wrapper=True)


def _compiled(function: Function, **flags: Any) -> Function:
    flags |= {"_nrt": False, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**flags)(function))


def _cached(function: Function, **flags: Any) -> Function:
    dispatcher: Any = _compiled(function, **flags)
    folder = folder_for(function.__module__)
    if folder and not numba_settings.DISABLE_JIT:
        # Numba reads this setting only here; other users of Numba keep theirs.
        theirs, numba_settings.CACHE_DIR = numba_settings.CACHE_DIR, str(folder)
        try:
            dispatcher._cache = _BareCache(function)
        finally:
            numba_settings.CACHE_DIR = theirs
    return cast(Function, dispatcher)


class _BareCache(FunctionCache):
    """Loads machine code without first setting up the compiler, which takes a third of a second."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)  # The code may call into Numba's runtime.
        return self._load_overload(sig, target_context)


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
