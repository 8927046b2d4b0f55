"""The causal models of the ReLM paper: autoregressive rephrasing, and tagging from the left context alone."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForCausalLM, GenerationConfig, LogitsProcessorList
from transformers.utils import ModelOutput, can_return_tuple

from .candidates import CandidateScores, CandidateSet, PredictionRequest
from .configuration_causal import CausalCorrectorConfig
from .modeling_corrector import CorrectorPreTrainedModel
from .packed_encoder import IGNORE_INDEX, get_character_masks, scatter_to_padded
from .pipeline_craspell import CRASpellPipeline  # noqa: F401 - `save_pretrained` copies the files that this one imports


@dataclass
class CausalCorrectorOutput(ModelOutput):
    """
    Args:
        loss: The mean cross-entropy over the target characters and, in rephrasing, the final [SEP].
        logits: log p, (batch, length, vocabulary). Rephrasing is teacher-forced if given labels, and else generates.
        hidden_states: The language model's, over the source.
        losses: (batch, length).
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    losses: Tensor | None = None


class CausalLMForCorrection(CorrectorPreTrainedModel):
    """Takes `[CLS] x [SEP]`. Rephrasing continues it with `y [SEP]`."""

    config_class = CausalCorrectorConfig
    config: CausalCorrectorConfig
    base_model_prefix = "corrector"  # not the language model's, or its weights would be saved under two names

    def __init__(self, config: CausalCorrectorConfig) -> None:
        super().__init__(config)
        self.language_model = AutoModelForCausalLM.from_config(config.get_language_model_config())
        self.post_init()

    def get_input_embeddings(self) -> nn.Module:
        return self.language_model.get_input_embeddings()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        output_logits: bool = True,
    ) -> CausalCorrectorOutput:
        input_ids, token_mask = self._resolve_inputs(input_ids, attention_mask, None, output_attentions)
        is_character, is_end = get_character_masks(token_mask)
        hidden_states = None
        if output_hidden_states:
            inputs = {"input_ids": input_ids, "attention_mask": token_mask.long()}
            hidden_states = self.language_model(**inputs, output_hidden_states=True).hidden_states
        if labels is None:
            logits = scatter_to_padded(self._decode_greedily(input_ids, token_mask, is_character), is_character)
            return CausalCorrectorOutput(logits=logits, hidden_states=hidden_states)

        if self.config.rephrases:
            is_predicted, targets = is_character | is_end, torch.where(is_end, input_ids, labels)
            forced_ids = torch.where(targets == IGNORE_INDEX, input_ids, targets)
            log_probs = self._run_teacher_forcing(input_ids, token_mask, forced_ids[is_character])
        else:
            is_predicted, targets = is_character, labels
            log_probs = self._compute_log_probs(input_ids, token_mask, is_character)
        losses = functional.nll_loss(log_probs, targets[is_predicted], reduction="none")
        return CausalCorrectorOutput(
            loss=losses.sum() / (targets != IGNORE_INDEX).sum().clamp(min=1),
            logits=scatter_to_padded(log_probs, is_predicted) if output_logits else None,
            hidden_states=hidden_states,
            losses=scatter_to_padded(losses, is_predicted),
        )

    def _score_candidates(self, request: PredictionRequest) -> CandidateScores:
        input_ids, token_mask, editable_mask = request[:3]
        candidates = CandidateSet.from_vocabulary(input_ids[editable_mask], self.config.vocab_size)
        return CandidateScores(editable_mask, candidates, self._decode_greedily(input_ids, token_mask, editable_mask))

    def _compute_log_probs(self, input_ids: Tensor, token_mask: Tensor, output_mask: Tensor) -> Tensor:
        logits = self.language_model(input_ids=input_ids, attention_mask=token_mask.long(), use_cache=False).logits
        return logits[output_mask].float().log_softmax(-1)

    def _run_teacher_forcing(self, input_ids: Tensor, token_mask: Tensor, forced_ids: Tensor) -> Tensor:
        lengths = token_mask.sum(1, keepdim=True)
        columns = torch.arange(2 * int(lengths.max()) - 2, device=input_ids.device)
        mask = columns < 2 * lengths - 2
        ids = torch.zeros_like(mask, dtype=input_ids.dtype)
        ids[columns < lengths] = input_ids[token_mask]
        ids[mask & (columns >= lengths)] = forced_ids
        return self._compute_log_probs(ids, mask, mask & (columns >= lengths - 1))

    def _decode_greedily(self, input_ids: Tensor, token_mask: Tensor, editable_mask: Tensor) -> Tensor:
        """Return log p at each editable token. Rephrasing generates, and is constrained to copy the other tokens."""
        if not (self.config.rephrases and editable_mask.any()):
            return self._compute_log_probs(input_ids, token_mask, editable_mask)
        steps: list[Tensor] = []

        def record_and_constrain(_: Tensor, scores: Tensor) -> Tensor:
            steps.append(scores.float().log_softmax(-1))
            column = len(steps)
            copied = functional.one_hot(input_ids[:, column], scores.shape[1]).float().log()
            return torch.where(editable_mask[:, column, None], scores, copied)

        prompt_mask = token_mask.flip(1)  # generation needs the padding on the left
        max_new_tokens = int(editable_mask.nonzero()[:, 1].max())
        language_model: Any = self.language_model
        language_model.generate(
            input_ids=scatter_to_padded(input_ids[token_mask], prompt_mask),
            attention_mask=prompt_mask.long(),
            generation_config=GenerationConfig(max_new_tokens=max_new_tokens, do_sample=False, pad_token_id=0),
            logits_processor=LogitsProcessorList([record_and_constrain]),
        )
        return torch.stack(steps, dim=1)[editable_mask[:, 1 : len(steps) + 1]]
