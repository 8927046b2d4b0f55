"""Converts any causal language model to a corrector with one token per character."""

from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, BertTokenizer, PreTrainedTokenizerBase

from modeling_craspell import DEFAULT_MODEL, CausalCorrectorConfig, CausalLMForCorrection, character_tokenizer

_SPECIAL_TOKENS = {"[PAD]": "pad", "[UNK]": "unk", "[CLS]": "cls", "[SEP]": "sep", "[MASK]": "mask"}


def build_causal_corrector(
    name: str, revision: str | None, settings: dict[str, Any]
) -> tuple[CausalLMForCorrection, PreTrainedTokenizerBase]:
    """The vocabulary is the default model's characters. Each embedding starts as the mean of its old tokens'."""
    source = AutoTokenizer.from_pretrained(name, revision=revision)
    language_model = AutoModelForCausalLM.from_pretrained(name, revision=revision, dtype=torch.float32)
    characters = sorted(token for token in AutoTokenizer.from_pretrained(DEFAULT_MODEL).get_vocab() if len(token) == 1)
    encoded = zip(characters, source(characters, add_special_tokens=False)["input_ids"], strict=True)
    source_ids = {token: _get_special_ids(source, role) for token, role in _SPECIAL_TOKENS.items()}
    source_ids |= {character: ids for character, ids in encoded if ids and source.unk_token_id not in ids}
    tokenizer = character_tokenizer(BertTokenizer(vocab={token: i for i, token in enumerate(source_ids)}))

    def get_tables() -> list[Tensor]:
        output = language_model.get_output_embeddings()
        tables = (language_model.get_input_embeddings().weight, output.weight, output.bias)
        return [table for table in tables if isinstance(table, Tensor)]

    with torch.no_grad():
        rows = [torch.stack([table[ids].mean(0) for ids in source_ids.values()]) for table in get_tables()]
        language_model.resize_token_embeddings(len(source_ids), mean_resizing=False)
        for table, new in zip(get_tables(), rows, strict=True):
            table.copy_(new)

    # With no end-of-sequence token, generation always produces one character for each source character.
    base_config = language_model.config.to_dict() | {"bos_token_id": None, "eos_token_id": None, "pad_token_id": None}
    base_config = {key: value for key, value in base_config.items() if key != "_name_or_path"}
    config = CausalCorrectorConfig(
        **{
            "language_model": base_config,
            "vocab_size": len(source_ids),
            "mask_token_id": tokenizer.mask_token_id,
            **settings,
        }
    )
    model = CausalLMForCorrection(config)
    model.language_model.load_state_dict(language_model.state_dict())
    return model, tokenizer


def _get_special_ids(source: PreTrainedTokenizerBase, role: str) -> list[int] | slice:
    """Return the id of the special token `role`, or of the closest one that `source` has, or else all ids."""
    for name in (role, *{"cls": ("bos", "eos"), "sep": ("eos",)}.get(role, ())):
        if (token_id := getattr(source, f"{name}_token_id")) is not None:
            return [token_id]
    return slice(None)
