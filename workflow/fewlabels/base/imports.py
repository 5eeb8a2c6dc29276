"""Importing one module of a library without running the library's `__init__` files.

Importing all of NLTK or scikit-learn takes as long as a whole later round of `suggest`, and neither
has a lighter public entry point. Use this only where that has been measured.
"""

import importlib
import importlib.util
import sys
from contextlib import suppress
from functools import cache
from types import ModuleType


@cache
def import_without_parents(name: str, *packages: str) -> ModuleType:
    """Import the module `name` with empty stand-ins for its parent `packages`, outermost first.

    The stand-ins are removed from `sys.modules`, so a later import of the library is a normal one.
    """
    library = packages[0]
    if library not in sys.modules:
        try:
            with suppress(ImportError):
                for package in packages:
                    if spec := importlib.util.find_spec(package):
                        sys.modules[package] = importlib.util.module_from_spec(spec)
                return importlib.import_module(name)
        finally:
            for loaded in [key for key in sys.modules.copy() if key.partition(".")[0] == library]:
                del sys.modules[loaded]
    return importlib.import_module(name)
