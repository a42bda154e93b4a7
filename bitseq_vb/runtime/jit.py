"""The decorators that hold our Numba flags. Kernels compile on first use and release the GIL."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler import Compiler

from bitseq_vb.errors import InputError
from bitseq_vb.runtime import cache
from bitseq_vb.runtime.garbage import without_collection

Function = TypeVar("Function", bound=Callable[..., Any])

_settings: Any = numba.config
_one_at_a_time = threading.RLock()

if _settings.DISABLE_JIT:
    cause = "bitseq-vb's kernels use machine instructions, and cannot run as plain Python"
    raise InputError("NUMBA_DISABLE_JIT", cause, "Unset it")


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


def pasted(function: Function) -> Function:
    """Like `inlined`, for a large step that a kernel calls in one place.

    Numba pastes it in before LLVM sees it, which would otherwise optimise it all twice.
    """
    return _compiled(function, inline="always")


def subroutine(function: Function) -> Function:
    """Like `inlined`, for code that is long or seldom run."""
    return _compiled(function, no_cpython_wrapper=True)


class _WithoutReferenceCounts(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        _arguments, _result, flags, _locals = rest
        flags.nrt = False
        super().__init__(typing, target, library, *rest)


def _compiled(function: Function, **flags: Any) -> Function:
    flags |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    flags["no_rewrites"] = True  # They are for array expressions, which kernels do not have.
    return cast(Function, numba.njit(pipeline_class=_WithoutReferenceCounts, **flags)(function))


def _cached(function: Function, **flags: Any) -> Function:
    """Numba calls `compile` once for each signature, so later calls pay nothing for the cache."""
    dispatcher: Any = _compiled(function, **flags)
    load_or_compile = dispatcher.compile
    identity = cache.fingerprint(function.__module__), function.__module__, function.__qualname__

    def compile_through_cache(signature: Any) -> Any:
        with _one_at_a_time, without_collection():
            if signature not in dispatcher.signatures:
                name = cache.entry_name(*identity, str(signature))
                try:
                    with _temporary_cache(dispatcher) as folder:
                        cache.restore(name, folder)
                        load_or_compile(signature)
                        if dispatcher.stats.cache_misses[signature]:
                            cache.keep(name, folder)
                except OSError:  # A kernel that was compiled but not saved is still in memory.
                    cache.warn_of_no_room()
            return load_or_compile(signature)

    # CPython maps memory for its frames in small pieces, and Numba's deep calls would cross the
    # edge of one 100,000 times. So large a frame makes it map one piece that holds them all.
    compile_through_cache.__code__ = compile_through_cache.__code__.replace(co_stacksize=1 << 15)
    dispatcher.compile = compile_through_cache
    return cast(Function, dispatcher)


@contextmanager
def _temporary_cache(dispatcher: Any) -> Iterator[Path]:
    """Turn Numba's caching on, and give the empty folder that it will use."""
    with tempfile.TemporaryDirectory(prefix="bitseq-vb-") as folder:
        # Numba reads this setting only here; other users of Numba keep theirs.
        theirs, _settings.CACHE_DIR = _settings.CACHE_DIR, folder
        try:
            dispatcher.enable_caching()
        finally:
            _settings.CACHE_DIR = theirs
        yield Path(dispatcher.stats.cache_path)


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
