"""Batches of like length, so that padding is slight."""

from collections.abc import Iterator, Mapping


def by_length[T](costs: Mapping[T, int], budget: int) -> Iterator[list[T]]:
    """Batches of keys, dearest first, within the budget once each costs as the first does."""
    order = sorted(costs, key=lambda key: -costs[key])
    start = 0
    while start < len(order):
        size = max(1, budget // costs[order[start]])
        yield order[start : start + size]
        start += size
