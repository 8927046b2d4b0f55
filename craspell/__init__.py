"""The `craspell` command, its file formats and its server."""

import craspell_io  # noqa: F401 - makes `modeling_craspell.schema` importable without torch
