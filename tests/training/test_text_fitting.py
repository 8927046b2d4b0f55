import bz2
import lzma
import random

import pytest
import torch

from modeling_craspell import CRASpellConfig
from modeling_craspell.eval import development
from modeling_craspell.eval.corpus import read_corpus_lines
from modeling_craspell.text_tables import PARTICLES, CRASpellTextTables
from modeling_craspell.training.tables import text_fitting

CLAUSES = ["他慢慢地走进教室", "她高兴得跳起来", "这是我的书", "我们商量商量", "天天都是好天气", "委员会会议结束"]


@pytest.fixture
def corpus_directory(tmp_path):
    rng = random.Random(0)
    texts = {"news_voa": ["，".join(rng.choices(CLAUSES, k=6)) + "。" for _ in range(3000)]}
    texts["dialogue"] = ["我们休息休息吧。"]
    texts["wikipedia"] = ["子曰学而时习之。", "北京市位于华北平原。"] * 50
    (tmp_path / "corpus").mkdir()
    (tmp_path / "words").mkdir()
    for name, lines in texts.items():
        (tmp_path / f"corpus/{name}.0.txt.bz2").write_bytes(bz2.compress("\n".join(lines).encode("utf-16")))
    words = {
        "rime_pinyin_simp.dict.yaml": "教室\tjiao shi\t9\n",
        "thuocl.tsv": "一帆风顺\t9\tchengyu\n迫不急待\t1\tchengyu\n",
    }
    for name, text in words.items():
        (tmp_path / f"words/{name}.xz").write_bytes(lzma.compress(text.encode()))
    return tmp_path


def test_held_out_lines_are_never_fitted(corpus_directory):
    fitted, held_out = (read_corpus_lines(corpus_directory, ["news_*"], held_out) for held_out in (False, True))
    assert held_out and set(held_out).isdisjoint(fitted) and len(fitted) + len(held_out) == 3000


def test_fitted_tables_follow_the_corpus(corpus_directory, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(text_fitting, "MIN_NGRAM_LOG_ODDS", -100)  # so that valid repeats reach the second stage too
    tensors = text_fitting.fit_text_tables(corpus_directory, lambda spans: torch.zeros(len(spans)), 4096)
    tables = CRASpellTextTables(CRASpellConfig(ngram_bucket_count=4096, idiom_byte_count=len(tensors["idioms"])))
    tables.load_state_dict(tensors)

    best = tables.score_particles([("他慢慢的走", 3), ("她高兴的跳", 3), ("这是我地书", 3)]).argmax(1)
    assert [PARTICLES[index] for index in best] == ["地", "得", "的"]
    error, valid = tables.score_repeats([("走进教室教室，", 2, 6), ("我们商量商量，", 2, 6)])
    assert error > 0 > valid
    assert (tables.repeat_coefficients[:, 1] > 0).all()
    assert tables.classical_weights[ord("曰") - 0x4E00] > 0 > tables.classical_weights[ord("京") - 0x4E00]
    assert tables.get_idioms() == ["一帆风顺"]


def test_development_script_rejects_an_unknown_setting(tiny_model_directory, capsys):
    with pytest.raises(SystemExit):
        development.main(["--data_dir", "unused", "--model", tiny_model_directory, "--set", "edit_bais=1"])
    assert "but got edit_bais" in capsys.readouterr().err
