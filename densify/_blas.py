"""Holds BLAS to one thread, so that our own threads do not compete with it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

# Importing either of these loads SciPy's own copy of OpenBLAS.
_SCIPY_BLAS_MODULES = ("scipy.linalg", "scipy.special")


class _BlasLimit:
    """BLAS's thread count is the whole process's, so the last of overlapping calls restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limits = ExitStack()
        self._controller: ThreadpoolController | None = None
        self._knows_scipy = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """One thread within this."""
        with self._lock:
            if not self._holders:
                self._limit()
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()
                    self._release_control()

    def extend(self) -> None:
        """Covers SciPy's library too, if it was loaded since the limit was set."""
        with self._lock:
            if self._holders and self._scipy_is_new():
                self._limit()

    def _scipy_is_new(self) -> bool:
        return not self._knows_scipy and any(name in sys.modules for name in _SCIPY_BLAS_MODULES)

    def _limit(self) -> None:
        scipy_is_new = self._scipy_is_new()
        if self._controller is None or scipy_is_new:
            self._controller = ThreadpoolController()  # It sees only what is loaded by now.
            self._knows_scipy = self._knows_scipy or scipy_is_new
        limiter = self._controller.limit(limits=1, user_api="blas")
        self._limits.callback(limiter.restore_original_limits)
        self._release_control()

    def _release_control(self) -> None:
        """threadpoolctl lets one thread set OpenBLAS's limit, until it leaves a `with` block."""
        assert self._controller is not None
        with self._controller.limit(limits=None):
            pass


ONE_BLAS_THREAD = _BlasLimit()
