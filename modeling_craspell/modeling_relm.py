"""ReLM (Liu, Wu and Zhao, 2024): a masked language model that rephrases a sentence into mask slots."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from transformers import BertModel
from transformers.utils import ModelOutput, can_return_tuple

from .candidates import CandidateScores, CandidateSet, PredictionRequest
from .configuration_relm import ReLMConfig
from .modeling_corrector import BertCorrectorPreTrainedModel, PromptEncoder, TaskBatches, TaskHeads
from .packed_encoder import IGNORE_INDEX, EncoderOutput, encode_tokens, get_character_masks, scatter_to_padded
from .pipeline_craspell import CRASpellPipeline  # noqa: F401 - `save_pretrained` copies the files that this one imports


@dataclass
class ReLMOutput(ModelOutput):
    """Each slot's values are at the position of its source character.

    Args:
        loss: The mean cross-entropy over all slots and all masked source characters.
        logits: log p in each slot, (batch, length, vocabulary).
        hidden_states: The embeddings and each layer's output, over the whole template with its slots.
        slot_losses: (batch, length).
        source_losses: (batch, length), 0 where the source is not masked.
        task_logits: (batch, classes) for each of `tasks`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    slot_losses: Tensor | None = None
    source_losses: Tensor | None = None
    task_logits: dict[str, Tensor] | None = None


class ReLMForCorrection(BertCorrectorPreTrainedModel):
    """Takes `[CLS] x [SEP]`, and itself builds the template `[CLS] x [SEP] [MASK]×n [SEP]`."""

    config_class = ReLMConfig
    config: ReLMConfig

    def __init__(self, config: ReLMConfig) -> None:
        super().__init__(config)
        self.bert = BertModel(config, add_pooling_layer=False)
        self._add_masked_lm_head()
        self.prompt = PromptEncoder(2 * config.prompt_length, config.hidden_size) if config.prompt_length else None
        self.task_heads = TaskHeads(config)
        self.post_init()

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        labels: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        output_logits: bool = True,
        tasks: TaskBatches | None = None,
    ) -> ReLMOutput:
        """
        Args:
            input_ids: In training, the trainer has replaced some characters by `[MASK]`.
            token_type_ids: Unused: the template has its own.
            position_ids: Unused: the template has its own.
            labels: The target token at each position, or -100 for [CLS], [SEP] and padding.
            output_logits: Training sets this to `False` to avoid the (batch, length, vocabulary) tensor.
            tasks: A batch for each classification task.
        """
        outputs: dict = {"task_logits": self.task_heads(self, tasks) if tasks else None}
        if tasks and input_ids is None:
            return ReLMOutput(**outputs)
        input_ids, token_mask = self._resolve_inputs(input_ids, attention_mask, inputs_embeds, output_attentions)
        is_character, _ = get_character_masks(token_mask)
        encoded, source_states, slot_states = self._encode_template(input_ids, token_mask, inputs_embeds)
        slot_log_probs = self._compute_log_probs(slot_states)
        outputs["logits"] = scatter_to_padded(slot_log_probs, is_character) if output_logits else None
        outputs["hidden_states"] = self._pad_hidden_states(encoded, output_hidden_states)
        if labels is None:
            return ReLMOutput(**outputs)

        is_masked = (input_ids == self.config.mask_token_id) & (labels != IGNORE_INDEX)
        slot_losses = functional.nll_loss(slot_log_probs, labels[is_character], reduction="none")
        source_log_probs = self._compute_log_probs(source_states[is_masked[is_character]])
        source_losses = functional.nll_loss(source_log_probs, labels[is_masked], reduction="none")
        target_count = (labels != IGNORE_INDEX).sum() + is_masked.sum()
        return ReLMOutput(
            loss=(slot_losses.sum() + source_losses.sum()) / target_count.clamp(min=1),
            slot_losses=scatter_to_padded(slot_losses, is_character),
            source_losses=scatter_to_padded(source_losses, is_masked),
            **outputs,
        )

    def _score_candidates(self, request: PredictionRequest) -> CandidateScores:
        input_ids, token_mask, editable_mask = request[:3]
        is_character = get_character_masks(token_mask)[0]
        slot_states = self._encode_template(input_ids, token_mask)[2][editable_mask[is_character]]
        candidates = CandidateSet.from_vocabulary(input_ids[editable_mask], self.config.vocab_size)
        return CandidateScores(editable_mask, candidates, self._compute_log_probs(slot_states))

    def _compute_log_probs(self, hidden: Tensor) -> Tensor:
        return self.cls(hidden.to(self.cls.predictions.bias.dtype)).float().log_softmax(-1)

    def _encode_template(
        self, input_ids: Tensor, token_mask: Tensor, inputs_embeds: Tensor | None = None
    ) -> tuple[EncoderOutput, Tensor, Tensor]:
        """Return the encoder's output, and its last hidden state for each character and for each character's slot."""
        is_character, is_end = get_character_masks(token_mask)
        lengths, prompt_length = is_character.sum(1, keepdim=True), self.config.prompt_length
        source_start = 1 + prompt_length
        slot_start = source_start + lengths + max(prompt_length, 1)
        columns = torch.arange(int((slot_start + lengths).max()) + 1, device=input_ids.device)
        is_source = (source_start <= columns) & (columns < source_start + lengths)
        is_slot = (slot_start <= columns) & (columns < slot_start + lengths)

        ids = torch.where(is_slot, self.config.mask_token_id, input_ids[is_end][:, None])
        ids[:, 0] = input_ids[token_mask & ~is_character & ~is_end]
        ids[is_source] = input_ids[is_character]
        embeds = self.get_input_embeddings()(ids)
        if inputs_embeds is not None:
            embeds = embeds.masked_scatter(is_source[..., None], inputs_embeds[is_character])
        if self.prompt:
            embeds = self.prompt(embeds, (columns > 0) & (columns < slot_start) & ~is_source)
        is_aligned = (columns >= slot_start) & self.config.aligned_slots
        position_ids = columns - is_aligned * (slot_start - source_start)
        template_mask = columns <= slot_start + lengths
        encoded = encode_tokens(self.bert, ids, template_mask, False, embeds, is_aligned.long(), position_ids)
        hidden, packing = encoded.last_hidden_state, encoded.packing
        return encoded, hidden[packing.pack(is_source)], hidden[packing.pack(is_slot)]
