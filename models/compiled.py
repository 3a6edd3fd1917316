"""Loops that numba compiles. It takes half a second to load, so that waits for the first call."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_ALL: list["_Kernel"] = []


class _Kernel:
    def __init__(self, function: Any, signature: Any, options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self._function, self._signature, self._options = function, signature, options

    def __call__(self, *arguments: Any) -> Any:
        return self.loaded(*arguments)

    @cached_property
    def loaded(self) -> Any:
        import numba

        names = self._function.__globals__
        for name in self._function.__code__.co_names:  # numba must see the kernels that it calls
            if isinstance(called := names.get(name), _Kernel):
                names[name] = called.loaded
        signature = self._signature(numba) if callable(self._signature) else self._signature
        return numba.njit(signature, **self._options)(self._function)


def compiled(signature: Any = None, **options: Any) -> Callable[[F], F]:
    """As `numba.njit`. The signature may be a function of the module `numba`."""

    def wrap(function: F) -> F:
        _ALL.append(kernel := _Kernel(function, signature, options))
        return cast(F, kernel)

    return wrap


def load_kernels() -> None:
    """Of every module that has been imported, so that no tick has to wait for one."""
    for kernel in _ALL:
        kernel.loaded  # noqa: B018
