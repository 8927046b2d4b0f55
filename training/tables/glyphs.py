"""Embeds characters by their rendered glyphs, so that a dot product measures visual similarity."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from torch import Tensor
from torch.nn import functional

_FONT_SIZE, _CANVAS_SIZE, _EMBEDDING_SIDE = 44, 48, 24
_BLUR_RADIUS = 1.2  # a stroke that is shifted by a pixel or two still overlaps
_NONCHARACTER = "\uffff"  # no font maps it, so it renders as the font's missing-glyph box


def embed_glyphs(characters: str, font_file: Path, font_index: int = 0) -> Tensor:
    """Return a unit vector for each character: its centered pixels. A character that the font lacks gets zeros."""
    try:
        font = ImageFont.truetype(font_file, _FONT_SIZE, index=font_index)
    except OSError as error:
        raise ValueError(f"`font_file={str(font_file)!r}` has no font at `font_index={font_index}`: {error}") from error
    pixels = torch.stack([_render_glyph(character, font) for character in characters])
    is_present = (pixels != _render_glyph(_NONCHARACTER, font)).any(1)
    if 2 * (present_count := int(is_present.sum())) < len(characters):
        raise ValueError(f"`font_file={str(font_file)!r}` has only {present_count} of {len(characters)} characters.")
    return functional.normalize(pixels - pixels[is_present].mean(0)) * is_present[:, None]


def _render_glyph(character: str, font: ImageFont.FreeTypeFont) -> Tensor:
    image = Image.new("L", (_CANVAS_SIZE, _CANVAS_SIZE))
    # Han glyphs sit slightly below the middle of the line.
    ImageDraw.Draw(image).text((_CANVAS_SIZE // 2, _CANVAS_SIZE // 2 - 1), character, 255, font, anchor="mm")
    image = image.filter(ImageFilter.GaussianBlur(_BLUR_RADIUS))
    image = image.resize((_EMBEDDING_SIDE, _EMBEDDING_SIDE), Image.Resampling.BILINEAR)
    return torch.tensor(np.asarray(image), dtype=torch.float32).flatten()
