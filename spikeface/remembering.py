"""Fit on first use: a model has too many pairs of situations to fit them all."""

from collections.abc import Callable
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary


def remembered[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Keep a function's results for as long as its first argument lives, which must not change."""
    results: WeakKeyDictionary[Any, dict[Any, Result]] = WeakKeyDictionary()

    @wraps(function)
    def remembering(owner: Any, *arguments: Any) -> Result:
        known = results.setdefault(owner, {})
        if arguments not in known:
            known[arguments] = function(owner, *arguments)
        return known[arguments]

    return remembering
