"""CRASpell (Liu et al., 2022), with optional rescoring by ReLM's mask slots (Liu, Wu and Zhao, 2024)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertModel
from transformers import initialization as init
from transformers.utils import ModelOutput, can_return_tuple

from .candidates import LOG_ZERO, CandidateScores, CandidateSet, LengthErrorPrediction, PredictionRequest
from .configuration_craspell import CRASpellConfig
from .length_errors import (
    LENGTH_ERRORS,
    CRASpellLengthHead,
    compute_length_features,
    expand_insertions,
    insert_masks,
    select_length_errors,
)
from .lookup_tables import CRASpellErrorModel, CRASpellWordModel
from .modeling_corrector import BertCorrectorPreTrainedModel, TaskBatches, TaskHeads
from .packed_encoder import IGNORE_INDEX, EncoderOutput, encode_slots, encode_tokens, scatter_to_padded
from .pipeline_craspell import CRASpellPipeline  # noqa: F401 - `save_pretrained` copies the files that this one imports
from .schema import Source
from .text_tables import CRASpellTextTables

_WORD_MODEL_TOP_K = 6  # the word model's weight is too low to lift the other candidates


def mix_with_copy(generator_log_probs: Tensor, copy_logits: Tensor, is_source: Tensor) -> Tensor:
    """log(ω·p_c + (1 − ω)·p_g), where p_c is 1 at `is_source`. The arguments broadcast."""
    generated = functional.logsigmoid(-copy_logits) + generator_log_probs
    return torch.where(is_source, torch.logaddexp(functional.logsigmoid(copy_logits), generated), generated)


def compute_symmetric_kl(log_p: Tensor, log_q: Tensor) -> Tensor:
    """½[KL(p‖q) + KL(q‖p)] over the last dimension."""
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(-1) / 2


def _sample_item(items: Sequence[int]) -> int:
    return items[int(torch.randint(len(items), ()))]


class CRASpellCopyGate(nn.Module):
    """ω = sigmoid(W_c LN(GELU(W_ch LN(h) + b_ch))). Returns the logit of ω."""

    def __init__(self, config: CRASpellConfig) -> None:
        super().__init__()
        self.input_norm = nn.LayerNorm(config.hidden_size, eps=config.layer_norm_eps)
        self.dense = nn.Linear(config.hidden_size, config.gate_size)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)
        self.output_norm = nn.LayerNorm(config.gate_size, eps=config.layer_norm_eps)
        self.output = nn.Linear(config.gate_size, 1, bias=False)

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = self.dropout(functional.gelu(self.dense(self.input_norm(hidden))))
        return self.output(self.output_norm(hidden))[..., 0].float()


class CRASpellNoiseHead(nn.Module):
    """The paper's noise block: it adds a second error near each real one. It uses torch's global generator."""

    def __init__(self, config: CRASpellConfig) -> None:
        super().__init__()
        self.config = config
        self.set_confusions({}, {}, ())

    def set_confusions(
        self,
        sound_alikes: Mapping[int, Sequence[int]],
        look_alikes: Mapping[int, Sequence[int]],
        any_token: Sequence[int],
    ) -> None:
        """Set the token ids that replacements are sampled from. They serve training alone and are not saved."""
        self.sound_alikes, self.look_alikes, self.any_token = sound_alikes, look_alikes, any_token

    def forward(self, input_ids: Tensor, labels: Tensor) -> Tensor:
        if not self.any_token:
            raise RuntimeError("The noise head has no confusion sets: call `set_confusions` first.")
        noised = input_ids.tolist()
        selected = (torch.rand(len(noised)) < self.config.noise_sentence_rate).tolist()
        for source, target, is_selected in zip(noised, labels.tolist(), selected, strict=True):
            if is_selected:
                for position in self._sample_positions(source, target):
                    source[position] = self._sample_replacement(source[position])
        return input_ids.new_tensor(noised)

    def _sample_positions(self, source: list[int], target: list[int]) -> set[int]:
        radius = self.config.noise_window
        errors = {i for i, label in enumerate(target) if label not in (IGNORE_INDEX, source[i])}
        if self.config.noise_anywhere:
            others = [i for i, label in enumerate(target) if label == source[i]]
            return {_sample_item(others) for _ in errors if others}
        positions = set()
        for error in sorted(errors):
            window = range(max(error - radius, 0), min(error + radius + 1, len(source)))
            neighbors = [i for i in window if i != error and target[i] != IGNORE_INDEX]
            if neighbors and errors.isdisjoint(neighbors):
                positions.add(_sample_item(neighbors))
        return positions

    def _sample_replacement(self, token_id: int) -> int:
        uniform = float(torch.rand(()))
        if uniform < self.config.noise_sound_rate:
            pool = self.sound_alikes.get(token_id)
        elif uniform < self.config.noise_sound_rate + self.config.noise_shape_rate:
            pool = self.look_alikes.get(token_id)
        else:
            pool = self.any_token
        return _sample_item(pool) if pool else token_id


@dataclass
class CRASpellOutput(ModelOutput):
    """Fields are (batch, length) unless stated. The losses are 0 where the label is ignored.

    Args:
        loss: The mean over labeled characters of C_i plus the slot, gate and length losses. The trainer adds KL_i.
        logits: log p of the first pass, (batch, length, vocabulary).
        hidden_states: The embeddings and each layer's output, each (batch, length, hidden size).
        copy_probability: The gate's ω.
        correction_losses: C_i = −log p(y_i).
        divergences: KL_i between the generator's distributions for `input_ids` and for `noised_input_ids`.
        slot_losses: The weighted cross-entropy after mask rescoring, at detected positions and errors.
        gate_losses: The weighted cross-entropy of the gate as an error detector.
        length_losses: The cross-entropy of the length head's tags, plus that of the inserted tokens.
        task_logits: (batch, classes) for each of `tasks`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    copy_probability: Tensor | None = None
    correction_losses: Tensor | None = None
    divergences: Tensor | None = None
    slot_losses: Tensor | None = None
    gate_losses: Tensor | None = None
    length_losses: Tensor | None = None
    task_logits: dict[str, Tensor] | None = None


class CRASpellForCorrection(BertCorrectorPreTrainedModel):
    """A BERT that maps each source character to its target character."""

    config_class = CRASpellConfig
    config: CRASpellConfig

    def __init__(self, config: CRASpellConfig) -> None:
        super().__init__(config)
        self.bert = BertModel(config, add_pooling_layer=False)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)
        if config.generator_head == "linear":
            self.generator = nn.Linear(config.hidden_size, config.vocab_size)
        if config.generator_head == "mlm" or config.second_look or config.length_edits:
            self._add_masked_lm_head()
        self.copy_gate = CRASpellCopyGate(config) if config.copy_gate else None
        self.length_head = CRASpellLengthHead(config) if config.length_edits else None
        self.noise_head = CRASpellNoiseHead(config)
        self.error_model = CRASpellErrorModel(config, config.error_model_candidates) if config.error_model else None
        has_ocr = config.error_model and config.ocr_candidates
        self.ocr_error_model = CRASpellErrorModel(config, config.ocr_candidates) if has_ocr else None
        self.word_model = CRASpellWordModel(config) if config.word_count else None
        has_tables = config.ngram_bucket_count and config.second_look and config.error_model
        self.text_tables = CRASpellTextTables(config) if has_tables else None
        self.task_heads = TaskHeads(config)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, CRASpellErrorModel | CRASpellWordModel | CRASpellTextTables):
            for buffer in module.buffers():
                init.zeros_(buffer)

    @torch.no_grad()
    def _initialize_from_base(self, missing_keys: set[str]) -> None:
        if "generator.weight" in missing_keys:
            self.generator.weight.copy_(self.bert.embeddings.word_embeddings.weight)

    @property
    def supported_sources(self) -> tuple[Source, ...]:
        if self.ocr_error_model:
            return ("typing", "speech", "ocr")
        return ("typing", "speech") if self.error_model else ()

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
        noised_input_ids: Tensor | None = None,
        length_tags: Tensor | None = None,
        inserted_ids: Tensor | None = None,
        tasks: TaskBatches | None = None,
    ) -> CRASpellOutput:
        """Run the first pass over every token and, given `labels`, compute the losses.

        Args:
            labels: The target token at each position, or -100 for [CLS], [SEP] and padding.
            output_logits: Training sets this to `False` to avoid the (batch, length, vocabulary) tensor.
            noised_input_ids: The noise head's copy of `input_ids`, for `divergences`.
            length_tags: At each position, an index into `LENGTH_ERRORS`. A row has at most one that is not 0.
            inserted_ids: (batch, any width): the tokens that are missing from a row, then -100.
            tasks: A batch for each classification task.
        """
        outputs: dict = {"task_logits": self.task_heads(self, tasks) if tasks else None}
        if tasks and input_ids is None:
            return CRASpellOutput(**outputs)
        input_ids, token_mask = self._resolve_inputs(input_ids, attention_mask, inputs_embeds, output_attentions)
        use_slots = self.config.second_look and labels is not None
        encoded = encode_tokens(
            self.bert, input_ids, token_mask, use_slots, inputs_embeds, token_type_ids, position_ids
        )
        hidden = self._prepare_head_input(encoded.last_hidden_state)
        candidates = self._get_candidates(input_ids[token_mask])
        generator_log_probs, copy_logits = self._run_generator(hidden, candidates), self._run_gate(hidden)
        log_probs = mix_with_copy(generator_log_probs, copy_logits[:, None], candidates.is_source)

        outputs["hidden_states"] = self._pad_hidden_states(encoded, output_hidden_states)
        outputs["copy_probability"] = scatter_to_padded(copy_logits.sigmoid(), token_mask)
        if output_logits:
            logits = candidates.scatter_to_vocabulary(log_probs, self.config.vocab_size)
            outputs["logits"] = scatter_to_padded(logits, token_mask)
        if noised_input_ids is not None:
            outputs["divergences"] = self._compute_divergences(
                input_ids, noised_input_ids, token_mask, generator_log_probs
            )
        if labels is None:
            return CRASpellOutput(**outputs)

        is_labeled = token_mask & (labels != IGNORE_INDEX)
        columns, is_candidate = candidates.find_columns(labels.clamp(min=0)[token_mask])
        # An error whose target is not among its candidates trains the gate, but not the generator.
        is_correctable = is_labeled & scatter_to_padded(is_candidate, token_mask)
        correction = functional.nll_loss(log_probs, columns, reduction="none")
        losses = {"correction_losses": scatter_to_padded(correction, token_mask) * is_correctable}
        if use_slots:
            is_error = is_labeled & (labels != input_ids)
            padded_logits = scatter_to_padded(copy_logits, token_mask)
            gate = functional.binary_cross_entropy_with_logits(padded_logits, (~is_error).float(), reduction="none")
            losses["gate_losses"] = self.config.gate_loss_weight * gate * is_labeled
            slot_mask = self._detect_error_positions(padded_logits.detach(), is_correctable) | (
                is_error & is_correctable
            )
            losses["slot_losses"] = self._compute_slot_losses(
                input_ids, encoded, slot_mask, generator_log_probs, columns
            )
        if self.length_head and length_tags is not None and inserted_ids is not None:
            losses["length_losses"] = self._compute_length_losses(input_ids, encoded, length_tags, inserted_ids)
        loss = torch.stack(list(losses.values())).sum() / is_labeled.sum().clamp(min=1)
        outputs.update(losses)
        return CRASpellOutput(loss=loss, **outputs)

    def _compute_divergences(
        self, input_ids: Tensor, noised_input_ids: Tensor, token_mask: Tensor, generator_log_probs: Tensor
    ) -> Tensor:
        # Without dropout, a row that has no noise would give the same distribution again.
        has_dropout = self.training and self.config.hidden_dropout_prob + self.config.attention_probs_dropout_prob > 0
        rows = (noised_input_ids != input_ids).any(1) | has_dropout
        if not rows.any():
            return generator_log_probs.new_zeros(input_ids.shape)
        mask = token_mask & rows[:, None]
        hidden = encode_tokens(self.bert, noised_input_ids[rows], token_mask[rows]).last_hidden_state
        noised_log_probs = self._run_generator(self._prepare_head_input(hidden), self._get_candidates(input_ids[mask]))
        return scatter_to_padded(compute_symmetric_kl(generator_log_probs[mask[token_mask]], noised_log_probs), mask)

    def _compute_slot_losses(
        self, input_ids: Tensor, encoded: EncoderOutput, slot_mask: Tensor, first_log_probs: Tensor, columns: Tensor
    ) -> Tensor:
        has_slot, candidates = encoded.packing.pack(slot_mask), self._get_candidates(input_ids[slot_mask])
        scores = self._rescore_with_masks(encoded, slot_mask, candidates, first_log_probs[has_slot])
        losses = functional.cross_entropy(scores, columns[has_slot], reduction="none")
        return self.config.slot_loss_weight * scatter_to_padded(losses, slot_mask)

    def _compute_length_losses(
        self, input_ids: Tensor, encoded: EncoderOutput, length_tags: Tensor, inserted_ids: Tensor
    ) -> Tensor:
        token_mask, is_inserted = encoded.packing.mask, inserted_ids != IGNORE_INDEX
        tagging = functional.nll_loss(
            self._run_length_head(input_ids, encoded), length_tags[token_mask], reduction="none"
        )
        losses = scatter_to_padded(tagging, token_mask)
        if (rows := is_inserted.any(1)).any():
            positions, counts = length_tags[rows].argmax(1), is_inserted[rows].sum(1)
            log_probs = self._predict_insertions(input_ids[rows], token_mask[rows], positions, counts)
            insertion = functional.nll_loss(log_probs, inserted_ids[is_inserted], reduction="none")
            losses = losses + scatter_to_padded(insertion, is_inserted).sum(1, keepdim=True) * (length_tags > 0)
        return losses

    def _score_candidates(self, request: PredictionRequest) -> CandidateScores:
        input_ids, token_mask, editable_mask, hints = *request[:3], request.hints
        encoded = encode_tokens(self.bert, input_ids, token_mask, use_cache=self.config.second_look)
        hidden = self._prepare_head_input(encoded.last_hidden_state)
        copy_logits = scatter_to_padded(self._run_gate(hidden), token_mask)
        if self.config.second_look:
            forced_logits = copy_logits.masked_fill(hints.is_forced, LOG_ZERO) if hints else copy_logits
            detected = self._detect_error_positions(forced_logits, editable_mask)
        else:  # a replacement has at most 1 − ω
            detected = editable_mask & ((-copy_logits).sigmoid() > request.min_probability)

        candidates = self._get_candidates(input_ids[detected], request.source)
        if hints:
            for token_ids, log_priors in zip(hints.token_ids[detected].T, hints.log_priors[detected].T, strict=True):
                candidates = candidates.add_hints(token_ids, log_priors)
        log_probs = self._run_generator(hidden[detected[token_mask]], candidates)
        if self.config.second_look:
            scores = self._rescore_with_masks(encoded, detected, candidates, log_probs)
            log_probs = self._add_decoding_biases(scores, input_ids, detected, candidates).log_softmax(-1)
        else:
            log_probs = mix_with_copy(log_probs, copy_logits[detected][:, None], candidates.is_source)
        length_errors = (
            self._predict_length_errors(encoded, request) if self.length_head and request.length_edits else []
        )
        return CandidateScores(detected, candidates, log_probs, length_errors)

    def score_masked_tokens(self, input_ids: Tensor, attention_mask: Tensor, is_masked: Tensor) -> Tensor:
        masked_ids = input_ids.masked_fill(is_masked, self.config.mask_token_id)
        log_probs = self._predict_masks(masked_ids, attention_mask.bool(), is_masked)
        return scatter_to_padded(log_probs.gather(1, input_ids[is_masked][:, None])[:, 0], is_masked).sum(1)

    def _detect_error_positions(self, copy_logits: Tensor, eligible_mask: Tensor) -> Tensor:
        error_probability = (-copy_logits).sigmoid() * eligible_mask
        rank = error_probability.argsort(dim=1, descending=True, stable=True).argsort(dim=1)
        max_count = self._get_max_detection_count(eligible_mask.sum(1, keepdim=True))
        return (error_probability > self.config.suspect_threshold) & (rank < max_count)

    def _get_max_detection_count[Count: (int, Tensor)](self, character_count: Count) -> Count:
        interval = self.config.characters_per_suspect
        return self.config.spare_suspects + (character_count + interval - 1) // interval

    def _rescore_with_masks(
        self, encoded: EncoderOutput, slot_mask: Tensor, candidates: CandidateSet, first_log_probs: Tensor
    ) -> Tensor:
        """Return unnormalized scores that interpolate the slots' with the first pass's."""
        if not (torch.compiler.is_exporting() or slot_mask.any()):
            return first_log_probs
        hidden = encode_slots(self.bert, encoded, slot_mask, self.config.mask_token_id, self._get_max_detection_count)
        slot_scores = self._run_masked_lm_head(self._prepare_head_input(hidden), candidates) + candidates.log_prior
        return self.config.slot_weight * slot_scores + (1 - self.config.slot_weight) * first_log_probs

    def _add_decoding_biases(
        self, scores: Tensor, input_ids: Tensor, detected: Tensor, candidates: CandidateSet
    ) -> Tensor:
        for source_id, target_id, bias in self.config.pair_biases or ():
            scores = scores + bias * ((input_ids[detected] == source_id)[:, None] & (candidates.ids == target_id))
        if self.word_model and self.config.word_weight:
            best = scores.topk(min(_WORD_MODEL_TOP_K, scores.shape[1])).indices
            gains = self.word_model(input_ids, detected, candidates.ids.gather(1, best))
            scores = scores.scatter_add(1, best, self.config.word_weight * gains)
        return scores - self.config.edit_bias * candidates.is_source

    def _predict_length_errors(self, encoded: EncoderOutput, request: PredictionRequest) -> list[LengthErrorPrediction]:
        input_ids, token_mask, editable_mask, min_probability, top_k = request[:5]
        probabilities = self._run_length_head(input_ids, encoded, self.config.length_bias).exp()
        found = select_length_errors(scatter_to_padded(probabilities, token_mask), editable_mask, min_probability)
        errors = [error for error in found if not LENGTH_ERRORS[error.tag].insertion_length]
        if missing := [error for error in found if LENGTH_ERRORS[error.tag].insertion_length]:
            fields = [(error.row, error.position, LENGTH_ERRORS[error.tag].insertion_length) for error in missing]
            rows, positions, counts = input_ids.new_tensor(fields).T
            inserted = self._predict_insertions(input_ids[rows], token_mask[rows], positions, counts).exp().cpu()
            for error, own in zip(missing, inserted.split(counts.tolist()), strict=True):
                errors += expand_insertions(error, own, top_k)
        return errors

    def _predict_insertions(self, input_ids: Tensor, token_mask: Tensor, positions: Tensor, counts: Tensor) -> Tensor:
        return self._predict_masks(*insert_masks(input_ids, token_mask, positions, counts, self.config.mask_token_id))

    def _predict_masks(self, input_ids: Tensor, token_mask: Tensor, is_masked: Tensor) -> Tensor:
        """Return the masked-LM head's log-probabilities at `is_masked`."""
        hidden = encode_tokens(self.bert, input_ids, token_mask).last_hidden_state[is_masked[token_mask]]
        return self.cls(self._prepare_head_input(hidden)).float().log_softmax(-1)

    def _prepare_head_input(self, hidden: Tensor) -> Tensor:
        # The encoder may run in a lower precision than the heads.
        return self.dropout(hidden.to(self.bert.embeddings.word_embeddings.weight.dtype))

    def _get_candidates(self, source_ids: Tensor, source: Source = "typing") -> CandidateSet:
        if error_model := self.ocr_error_model if source == "ocr" else self.error_model:
            return error_model(source_ids, sound_only=source == "speech")
        return CandidateSet.from_vocabulary(source_ids, self.config.vocab_size)

    def _run_gate(self, hidden: Tensor) -> Tensor:
        return self.copy_gate(hidden) if self.copy_gate else hidden.new_full(hidden.shape[:1], LOG_ZERO).float()

    def _run_masked_lm_head(self, hidden: Tensor, candidates: CandidateSet) -> Tensor:
        return candidates.compute_logits(self.cls.predictions.transform(hidden), self.cls.predictions.decoder)

    def _run_generator(self, hidden: Tensor, candidates: CandidateSet) -> Tensor:
        """Return log p_g over the candidates."""
        if self.config.generator_head == "linear":
            logits = candidates.compute_logits(hidden, self.generator)
        else:
            logits = self._run_masked_lm_head(hidden, candidates)
        return (logits + candidates.log_prior).log_softmax(-1)

    def _run_length_head(
        self, input_ids: Tensor, encoded: EncoderOutput, bias: float | Sequence[float] = 0.0
    ) -> Tensor:
        head, token_mask = self.length_head, encoded.packing.mask
        assert head is not None
        features = compute_length_features(input_ids, token_mask, self.word_model) if head.context else None
        return head(self._prepare_head_input(head.select_states(encoded.hidden_states)), features, token_mask, bias)
