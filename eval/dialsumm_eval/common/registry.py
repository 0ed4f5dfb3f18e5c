"""Parts by name: the project's own, and those that installed packages add by entry points."""

from functools import cached_property
from importlib import import_module
from typing import Any


class Registry[T]:
    """A part is imported at its first use. No installed package can replace one of our own."""

    def __init__(self, own: dict[str, str], group: str | None = None) -> None:
        """`own` gives each name's "module" or "module:attribute", as an entry point does."""
        self.own, self.group = own, group

    def __contains__(self, name: str) -> bool:
        return name in self.own or name in self._added

    def __getitem__(self, name: str) -> T:
        if name not in self.own:
            return self._added[name].load()
        module, _, attribute = self.own[name].partition(":")
        found: Any = import_module(module)
        return getattr(found, attribute) if attribute else found

    def names(self) -> list[str]:
        return list(self.own | self._added)

    @cached_property
    def _added(self) -> dict[str, Any]:
        if not self.group:
            return {}
        from importlib.metadata import entry_points  # slow to import

        return {each.name: each for each in entry_points(group=self.group)}
