"""Writes a model as a self-contained Hub repository, and uploads it."""

import argparse
from importlib.resources import files
from pathlib import Path

from huggingface_hub import HfApi
from huggingface_hub.utils import validate_repo_id

from craspell.loading import load_pipeline
from craspell_io.atomic import populate_directory, require_empty_directory
from modeling_craspell import DEFAULT_MODEL


def run_command(arguments: argparse.Namespace) -> int:
    export_model(arguments.model, arguments.output_directory, arguments.push, arguments.public, arguments.onnx)
    return 0


def export_model(
    model_name: str | None, directory: Path, repo_id: str | None = None, public: bool = False, onnx: bool = False
) -> None:
    require_empty_directory(directory)
    if repo_id is not None:
        validate_repo_id(repo_id)
    _write_export(model_name, directory, onnx)
    if repo_id is not None:
        try:
            api = HfApi()
            full_id = api.create_repo(repo_id, private=not public, exist_ok=True).repo_id
            api.upload_folder(repo_id=full_id, folder_path=directory, commit_message="Upload CRASpell model")
        except Exception as error:  # the Hub client's errors share no base class
            raise OSError(
                f"{directory} is written, but the upload failed: {error}\n"
                f"To try again: hf auth login; hf upload {repo_id} {directory}{'' if public else ' --private'}"
            ) from error


def _write_export(model_name: str | None, directory: Path, onnx: bool) -> None:
    corrector = load_pipeline(model_name, device="cpu")
    is_default = model_name is None or Path(model_name).resolve() == Path(DEFAULT_MODEL).resolve()
    card = files("modeling_craspell.model_cards") / ("default.md" if is_default else "custom.md")
    if model_name and (trained_card := Path(model_name) / "README.md").is_file():
        card = trained_card

    with populate_directory(directory) as staging:
        if onnx:
            from craspell.onnx_export import write_onnx

            write_onnx(corrector.model, corrector.tokenizer, staging / "model.onnx")
        corrector.save_pretrained(staging)
        (staging / "README.md").write_bytes(card.read_bytes())
