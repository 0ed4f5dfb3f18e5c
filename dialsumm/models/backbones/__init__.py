"""Each module here is a value of `model.backbone`, and has two functions that give a `Backbone`.

build(card, dialogues)   a network to be trained on these dialogues
restore(card, name)      a trained network, from what its `save` wrote
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

from dialsumm.errors import UserError


def names() -> list[str]:
    return [module.name for module in iter_modules(__path__)]


def find(name: str) -> ModuleType:
    if name not in names():
        raise UserError(f"The backbone {name} is not in this version of dialsumm.")
    return import_module(f"{__name__}.{name}")
