"""Reads YAML recipes, which may extend one another."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

RECIPES = Path(__file__).parent / "recipes"
MERGED_OPTIONS = ("config_overrides", "decoding_overrides")


def read_recipes(names: Iterable[str], directory: Path = Path(), ancestors: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Each name is a path or a packaged recipe's name. A recipe overrides earlier ones, and the one it `extends`."""
    options: dict[str, Any] = {}
    for name in names:
        path = next((path.resolve() for path in (directory / name, RECIPES / name) if path.is_file()), None)
        if path is None or path in ancestors:
            raise ValueError(f"there is no recipe {name}" if path is None else f"{path} extends itself")
        try:
            recipe = yaml.safe_load(path.read_bytes()) or {}
        except yaml.YAMLError as error:
            raise ValueError(f"{path}: {error}") from error
        if not isinstance(recipe, dict):
            raise ValueError(f"{path} is not a mapping of options")
        parents = [recipe.pop("extends")] if "extends" in recipe else []
        for layer in (read_recipes(parents, path.parent, (*ancestors, path)), recipe):
            options |= {
                key: options.get(key, {}) | value if key in MERGED_OPTIONS else value for key, value in layer.items()
            }
    return options
