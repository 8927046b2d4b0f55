"""Finds the checkpoint that an interrupted run resumes from."""

import json
from contextlib import suppress
from pathlib import Path


def find_last_checkpoint(output_directory: Path) -> str | None:
    """Return the latest complete checkpoint, if any. `trainer_state.json` is a checkpoint's last file to be written."""
    paths_by_step = {}
    for state_path in output_directory.glob("checkpoint-*/trainer_state.json"):
        with suppress(ValueError):
            paths_by_step[json.loads(state_path.read_bytes())["global_step"]] = str(state_path.parent)
    return paths_by_step[max(paths_by_step)] if paths_by_step else None
