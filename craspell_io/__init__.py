"""Readers and writers of text and sentence-pair files. Nothing here imports torch."""

import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def _import_without_parent(name: str) -> None:
    """Import the submodule `name` without running its package's `__init__.py`."""
    parent = find_spec(name.rpartition(".")[0])
    spec = parent and PathFinder.find_spec(name, parent.submodule_search_locations)
    if spec and spec.loader and name not in sys.modules:
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])


# An export needs the schema as remote code, so it is in `modeling_craspell`, whose `__init__.py` imports torch.
_import_without_parent("modeling_craspell.schema")
