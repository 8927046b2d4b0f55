"""The error model in terms of characters, so that it can move between vocabularies."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from modeling_craspell import DEFAULT_MODEL, CorrectorPreTrainedModel, CRASpellConfig, CRASpellForCorrection
from modeling_craspell.delta_loading import DELTA_NAME
from modeling_craspell.lookup_tables import KINDS_BY_SIMILARITY, CRASpellErrorModel
from modeling_craspell.text_utils import Script, is_in_script, is_safe_edit


class Confusion(NamedTuple):
    intended: str
    observed: str
    log_prob: float
    kind: str


class ErrorTable(NamedTuple):
    """Row i is for characters[i − 1] as observed. Row 0 is empty, and so is a candidate that points to it."""

    characters: str
    candidate_rows: Tensor
    log_probs: Tensor
    kinds: Tensor

    @classmethod
    def from_model(cls, model: CorrectorPreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> ErrorTable:
        """The model's own table, or the default model's if it has none or an empty one."""
        if not (isinstance(model, CRASpellForCorrection) and model.error_model and model.config.error_model_characters):
            return cls.from_default_model().restrict_to_vocabulary(tokenizer.get_vocab())
        return cls._from_buffers({name: b.cpu() for name, b in model.error_model.named_buffers()}, tokenizer)

    @classmethod
    def from_default_model(cls) -> ErrorTable:
        """Read the packaged table, which needs no base model."""
        with safe_open(Path(DEFAULT_MODEL) / DELTA_NAME, "pt") as delta:
            buffers = {name: delta.get_tensor(f"error_model.{name}") for name in ("token_of_row", *cls._fields[1:])}
        return cls._from_buffers(buffers, AutoTokenizer.from_pretrained(DEFAULT_MODEL))

    @classmethod
    def _from_buffers(cls, buffers: dict[str, Tensor], tokenizer: PreTrainedTokenizerBase) -> ErrorTable:
        characters = "".join(tokenizer.convert_ids_to_tokens(buffers["token_of_row"][1:].tolist()))
        return cls(characters, buffers["candidate_rows"], buffers["log_probs"], buffers["kinds"])

    def restrict_to_vocabulary(self, vocabulary: dict[str, int]) -> ErrorTable:
        """Drop the characters that `vocabulary` lacks."""
        is_kept = torch.tensor([True, *(character in vocabulary for character in self.characters)])
        new_rows = (is_kept.cumsum(0) - 1) * is_kept
        characters = "".join(character for character in self.characters if character in vocabulary)
        candidate_rows = new_rows[self.candidate_rows[is_kept].long()]
        return ErrorTable(characters, candidate_rows, self.log_probs[is_kept], self.kinds[is_kept])

    def install(self, model: CRASpellForCorrection, vocabulary: dict[str, int]) -> None:
        """Make this the model's error model."""
        model.config.error_model = True
        model.config.error_model_characters = len(self.characters)
        model.config.error_model_candidates = self.candidate_rows.shape[1]
        model.error_model = self.build_module(model.config, vocabulary)

    def install_for_ocr(self, model: CRASpellForCorrection, vocabulary: dict[str, int]) -> None:
        """Add this beside an error model of the same characters."""
        model.config.ocr_candidates = self.candidate_rows.shape[1]
        model.ocr_error_model = self.build_module(model.config, vocabulary)

    def build_module(self, config: CRASpellConfig, vocabulary: dict[str, int]) -> CRASpellErrorModel:
        error_model = CRASpellErrorModel(config, self.candidate_rows.shape[1])
        tokens = torch.tensor([vocabulary[character] for character in self.characters])
        error_model.token_of_row[1:] = tokens
        error_model.row_of_token[tokens] = torch.arange(1, len(tokens) + 1, dtype=torch.int32)
        for name in self._fields[1:]:
            error_model.get_buffer(name).copy_(getattr(self, name))
        return error_model

    def iterate_confusions(self, min_log_prob: float) -> Iterator[Confusion]:
        """Yield the substitutions that are typos: within one script, and not between pronouns or variants."""
        is_listed = (self.candidate_rows > 0) & (self.log_probs > min_log_prob)
        columns = (
            self.candidate_rows[is_listed],
            is_listed.nonzero()[:, 0],
            self.log_probs[is_listed],
            self.kinds[is_listed],
        )
        for intended_row, observed_row, log_prob, kind in zip(*(column.tolist() for column in columns), strict=True):
            intended, observed = self.characters[intended_row - 1], self.characters[observed_row - 1]
            script = Script.SIMPLIFIED if is_in_script(intended, Script.SIMPLIFIED) else Script.TRADITIONAL
            if is_safe_edit(intended, observed, script):
                yield Confusion(intended, observed, log_prob, KINDS_BY_SIMILARITY[kind][0])
