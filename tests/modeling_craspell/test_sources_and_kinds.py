"""The options that choose the error model and the kinds of edit."""

import pytest
from transformers import pipeline

from craspell.cli import main
from tests.helpers import JOINED

MIXED = "这件事我自已做，他们因该知道，请况很复杂。"


def get_edits(corrector, text, **given):
    return {edit["replacement"]: edit for edit in corrector(text, **given)[0]["edits"]}


def get_kinds(corrector, text, **given):
    return {replacement: edit["kind"] for replacement, edit in get_edits(corrector, text, **given).items()}


def test_kinds_only_drop_edits_and_a_pair_may_be_of_two(default_pipeline):
    assert get_kinds(default_pipeline, MIXED) == {"己": "shape", "应": "sound", "情": "sound"}
    assert get_kinds(default_pipeline, MIXED, kinds="shape") == {"己": "shape", "情": "shape"}
    assert get_kinds(default_pipeline, MIXED, kinds=["sound"]) == {"应": "sound", "情": "sound"}
    assert get_kinds(default_pipeline, MIXED, kinds=[]) == {}


def test_each_source_has_its_own_error_model(default_pipeline):
    assert set(get_edits(default_pipeline, MIXED, source="speech")) == {"应", "情"}
    assert get_kinds(default_pipeline, "请况很复杂。", source="ocr") == {"情": "shape"}
    typing, ocr = (get_edits(default_pipeline, MIXED, source=source, threshold=0)["应"] for source in ("typing", "ocr"))
    assert ocr["score"] < typing["score"]


@pytest.mark.parametrize("given", [{"source": "scan"}, {"kinds": ["look"]}, {"kinds": 3}, {"source": ["ocr"]}])
def test_unknown_names_are_refused(default_pipeline, given):
    with pytest.raises(ValueError, match=next(iter(given))):
        default_pipeline("好", **given)


def test_a_model_refuses_what_it_could_only_ignore(make_model, tokenizer):
    for config, given in (({}, {"kinds": "shape"}), ({}, {"source": "speech"}), (JOINED, {"source": "ocr"})):
        with pytest.raises(ValueError, match="error model"):
            pipeline("text2text", model=make_model(**config), tokenizer=tokenizer)("好", **given)


def test_flags_and_the_config_file(use_default_pipeline, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "craspell.toml").write_text('kinds = "shape"')
    for flags, expected in (
        ([], "自己做，他们因该"),
        (["--kinds", "sound,shape", "--source", "speech"], "自已做，他们应该"),
    ):
        assert main(["correct", "--text", MIXED, *flags]) == 0
        assert expected in capsys.readouterr().out
    (tmp_path / "craspell.toml").write_text('source = "scan"')
    assert main(["correct", "--text", MIXED]) == 2
    assert "craspell.toml: `source` must be one of" in capsys.readouterr().err
