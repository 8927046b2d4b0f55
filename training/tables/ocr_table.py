"""Builds the default model's OCR error table, with glyph similarity, and writes it as a delta stores its tables.

python -m modeling_craspell.training.tables.ocr_table --data_dir DATA --font_file FONT [--font_index N] --output FILE
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import torch
from transformers import AutoTokenizer

from craspell_io.text_files import InputError, read_text
from modeling_craspell import DEFAULT_MODEL, CRASpellConfig

from ..delta_saving import save_tensors
from .error_fitting import build_ocr_table
from .error_table import ErrorTable
from .glyphs import embed_glyphs
from .pair_features import PairFeatures

_CORPORA = ("wikipedia", "abstracts", "dialogue", "forum_unproofread", "tatoeba", "news_ntrex")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Build the default model's OCR error table.")
    parser.add_argument("--data_dir", type=Path, required=True, help="a directory in the layout of docs/data.md")
    parser.add_argument("--font_file", type=Path, required=True, help="a font with Chinese glyphs")
    parser.add_argument("--font_index", type=int, default=0, help="which font of a .ttc collection")
    parser.add_argument(
        "--text_file",
        nargs="+",
        default=[f"text/{name}.txt.xz" for name in _CORPORA],
        help="text to count character frequencies in, relative to --data_dir",
    )
    parser.add_argument("--output", type=Path, required=True, help="the .safetensors file to write")
    arguments = parser.parse_args(argv)

    characters = ErrorTable.from_default_model().characters
    try:
        glyphs = embed_glyphs(characters, arguments.font_file, arguments.font_index)
        frequencies = Counter("".join(read_text(arguments.data_dir / name).text for name in arguments.text_file))
        features = PairFeatures(characters, frequencies, arguments.data_dir)
    except (InputError, OSError, ValueError) as error:
        parser.error(str(error))
    config, tokenizer = CRASpellConfig.from_pretrained(DEFAULT_MODEL), AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    module = build_ocr_table(features, glyphs, config.ocr_candidates).build_module(config, tokenizer.get_vocab())
    save_tensors(module.state_dict(prefix="ocr_error_model."), arguments.output, torch.float16)


if __name__ == "__main__":
    main()
