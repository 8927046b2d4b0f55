"""The OCR error table."""

from collections import Counter
from pathlib import Path

import pytest
import torch
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from safetensors.torch import load_file

from modeling_craspell import DEFAULT_MODEL, CRASpellForCorrection
from modeling_craspell.training.tables import ocr_table
from modeling_craspell.training.tables.error_fitting import build_ocr_table
from modeling_craspell.training.tables.error_table import ErrorTable
from modeling_craspell.training.tables.glyphs import embed_glyphs
from modeling_craspell.training.tables.pair_features import PairFeatures
from tests.helpers import JOINED

# Each glyph is a set of horizontal bars, by height. Only 天 and 书 share most of theirs.
BARS = {"天": (0, 2, 4, 6), "书": (0, 2, 4, 7), "学": (1, 3), "校": (5, 7), "看": (1, 5, 6), ".notdef": (3,)}
CHARACTERS = "天书学校看"


@pytest.fixture
def font_file(tmp_path):
    glyphs = {}
    for index, heights in enumerate(reversed(BARS.values())):
        pen = TTGlyphPen(None)
        for bottom in (100 * height for height in heights):
            pen.moveTo((100, bottom))
            for point in ((100, bottom + 70), (900, bottom + 70), (900, bottom)):
                pen.lineTo(point)
            pen.closePath()
        glyphs[f"glyph{index}" if index else ".notdef"] = pen.glyph()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(c): f"glyph{index}" for index, c in enumerate(reversed(CHARACTERS), 1)})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 100)))
    builder.setupHorizontalHeader(ascent=880, descent=-120)
    builder.save(tmp_path / "font.ttf")
    return tmp_path / "font.ttf"


def get_log_probs(table, intended):
    return {c.observed: c.log_prob for c in table.iterate_confusions(-1000) if c.intended == intended}


def test_table_without_a_font_uses_strokes_and_is_saved(make_model, tokenizer, error_table, data_dir, tmp_path):
    table = build_ocr_table(PairFeatures(error_table.characters, Counter(), data_dir))
    log_probs = get_log_probs(table, "己")
    assert max(log_probs, key=log_probs.get) == "已"
    model = make_model(**JOINED)
    table.install_for_ocr(model, tokenizer.get_vocab())
    model.save_pretrained(tmp_path)
    assert torch.equal(CRASpellForCorrection.from_pretrained(tmp_path).ocr_error_model.log_probs, table.log_probs)


def test_similar_glyphs_are_the_likeliest_confusions(font_file, data_dir):
    features = PairFeatures(CHARACTERS, Counter(), data_dir)
    without_glyphs = get_log_probs(build_ocr_table(features), "天")
    with_glyphs = get_log_probs(build_ocr_table(features, embed_glyphs(CHARACTERS, font_file)), "天")
    assert torch.tensor(without_glyphs["书"]).exp() == pytest.approx(1 / 4)
    assert torch.tensor(with_glyphs["书"]).exp() > 0.9
    assert torch.tensor(list(with_glyphs.values())).exp().sum() == pytest.approx(1)


def test_characters_that_the_font_lacks_are_similar_to_nothing(font_file):
    assert embed_glyphs("天书学己已", font_file).norm(dim=1).tolist() == pytest.approx([1, 1, 1, 0, 0])
    with pytest.raises(ValueError, match="has only 1 of 3 characters"):
        embed_glyphs("天己已", font_file)
    with pytest.raises(ValueError, match="`font_index=2`"):
        embed_glyphs("天", font_file, 2)


def test_command_writes_the_names_and_dtypes_of_a_delta(font_file, data_dir, tmp_path, monkeypatch):
    table = ErrorTable.from_default_model().restrict_to_vocabulary(dict.fromkeys(CHARACTERS))
    config = ocr_table.CRASpellConfig.from_pretrained(DEFAULT_MODEL, error_model_characters=len(CHARACTERS))
    monkeypatch.setattr(ErrorTable, "from_default_model", lambda: table)
    monkeypatch.setattr(ocr_table.CRASpellConfig, "from_pretrained", lambda _: config)
    output = tmp_path / "table.safetensors"
    argv = ["--data_dir", data_dir, "--font_file", font_file, "--text_file", "clean.txt.xz", "--output", output]
    ocr_table.main(list(map(str, argv)))

    delta, tensors = load_file(Path(DEFAULT_MODEL, "delta.safetensors")), load_file(output)
    expected = {name: tensor.dtype for name, tensor in delta.items() if name.startswith("ocr_error_model.")}
    assert {name: tensor.dtype for name, tensor in tensors.items()} == expected
    best_row = tensors["ocr_error_model.candidate_rows"][1 + table.characters.index("书"), 0]
    assert table.characters[best_row - 1] == "天"
