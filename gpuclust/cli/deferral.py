"""Putting off an import that another library makes, and that a command seldom needs."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any


def defer(name: str) -> None:
    """Stand in for a module until something in it is used.

    `importlib.util.LazyLoader` will not do, since a later `import` statement sets it off.
    """
    if name in sys.modules or (spec := find_spec(name)) is None:
        return
    stand_in = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        if sys.modules.get(name) is stand_in:
            sys.modules.pop(name, None)
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = load
    del stand_in.__path__  # So that importing one of its submodules loads it first.
