"""Shared fixtures. Each imports torch itself, so tests that need no model start quickly."""

import json
import lzma

import pytest
from hypothesis import settings

from tests.helpers import CHARACTERS, FIXTURES, JOINED, NO_DROPOUT, PAIRS, TINY, stub_pipeline

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "default_pipeline" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def use_stub_pipeline(monkeypatch):
    monkeypatch.setattr("craspell.loading.load_pipeline", lambda *_, **__: stub_pipeline)


@pytest.fixture
def use_default_pipeline(monkeypatch, default_pipeline):
    monkeypatch.setattr("craspell.loading.load_pipeline", lambda *_, **__: default_pipeline)


@pytest.fixture
def tiny_model_directory(make_model, tokenizer, tmp_path):
    make_model(**JOINED, edit_bias=5, threshold=0.02).save_pretrained(tmp_path / "tiny")
    tokenizer.save_pretrained(tmp_path / "tiny")
    return str(tmp_path / "tiny")


@pytest.fixture(scope="session")
def bert_tokenizer():
    from transformers import BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *CHARACTERS, "ab", "##2"]
    return BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})


@pytest.fixture(scope="session")
def tokenizer(bert_tokenizer):
    from modeling_craspell import character_tokenizer

    return character_tokenizer(bert_tokenizer)


@pytest.fixture(scope="session")
def bert_directory(tmp_path_factory, bert_tokenizer):
    import torch
    from transformers import BertConfig, BertForMaskedLM

    directory = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    BertForMaskedLM(BertConfig(vocab_size=len(bert_tokenizer), **TINY, **NO_DROPOUT)).save_pretrained(directory)
    bert_tokenizer.save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def gpt2_directory(tmp_path_factory, bert_tokenizer):
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    directory = tmp_path_factory.mktemp("gpt2")
    torch.manual_seed(0)
    no_dropout = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
    config = GPT2Config(vocab_size=len(bert_tokenizer), n_embd=32, n_layer=2, n_head=4, n_positions=64, **no_dropout)
    GPT2LMHeadModel(config).save_pretrained(directory)
    bert_tokenizer.save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def error_table(tokenizer):
    from modeling_craspell.training.tables.error_table import ErrorTable

    return ErrorTable.from_default_model().restrict_to_vocabulary(tokenizer.get_vocab())


@pytest.fixture(scope="session")
def make_model(tokenizer, error_table):
    """Builds a random model, with weights large enough that it edits freely and attention matters."""
    import torch

    from modeling_craspell import CRASpellConfig, CRASpellForCorrection

    def make(**overrides):
        torch.manual_seed(0)
        defaults = {"vocab_size": len(tokenizer), "mask_token_id": tokenizer.mask_token_id, "gate_size": 16}
        model = CRASpellForCorrection(CRASpellConfig(**defaults | TINY | NO_DROPOUT | overrides))
        for parameter in model.parameters():
            parameter.data += 0.2 * torch.randn_like(parameter)
        if model.config.error_model:
            error_table.install(model, tokenizer.get_vocab())
        return model.eval()

    return make


@pytest.fixture(scope="session")
def default_pipeline():
    from transformers import pipeline

    import modeling_craspell  # noqa: F401 - registers the task

    return pipeline("text2text")


@pytest.fixture(scope="session")
def data_dir(tmp_path_factory):
    """A data directory in the layout of docs/data.md, a few lines to a file."""
    directory = tmp_path_factory.mktemp("data")
    contents = {
        "pairs.tsv.xz": "".join(f"{source}\t{target}\n" for source, target in PAIRS),
        "clean.txt.xz": "".join(f"{target}\n" for _, target in PAIRS),
        "words/rime_pinyin_simp.dict.yaml.xz": "---\n公园\tgong yuan\t90\n公元\tgong yuan\t40\n天气\ttian qi\t70\n",
        "words/thuocl.tsv.xz": "认真学习\t12\tIT\n",
        "shape/conway_strokes.txt.xz": "# strokes\nU+5DF1\t己\t515\nU+5DF2\t已\t51(5|2)\nU+4EEC\t们*\t(3|4)2\\125\n",
        "shape/ids_lv2.txt.xz": "汽\t⿰氵气\n园\t⿴囗元\n",
        "confusions/same_stroke.txt.xz": "己,已\n",
    }
    for name in ("sighan_train", "wang271k_part", "ecspell_law"):
        contents[f"pairs/{name}.tsv.xz"] = contents["pairs.tsv.xz"]
    for name in ("wikipedia", "abstracts", "tech_articles", "news_ntrex"):
        contents[f"text/{name}.txt.xz"] = contents["clean.txt.xz"]
    for name in ("afqmc_train", "afqmc_dev", "tnews_train", "tnews_dev"):
        labels = ("0", "1") if "afqmc" in name else ("100", "116")
        rows = ({"sentence": a, "sentence1": a, "sentence2": b, "label": labels[a == b]} for a, b in PAIRS)
        contents[f"tasks/{name}.jsonl.xz"] = "".join(json.dumps(row) + "\n" for row in rows)
    for name, text in contents.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(lzma.compress(text.encode()))
    return directory


@pytest.fixture(scope="session")
def cases():
    return [json.loads(line) for line in (FIXTURES / "cases.jsonl").read_bytes().splitlines()]
