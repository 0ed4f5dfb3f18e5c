"""Work on a list of items, which several processes may divide among themselves."""

from collections.abc import Callable, Sequence
from typing import Any

Work = Callable[[Sequence[Any]], list[Any]]  # a result for each item
Share = Callable[[Work, Sequence[Any]], list[Any]]  # has processes do it, and joins their results


def alone(work: Work, items: Sequence[Any]) -> list[Any]:
    return work(items)
