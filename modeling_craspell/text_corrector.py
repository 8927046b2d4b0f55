"""Finds the edits of texts: the user's lists, normalization, the model's rounds over windows, and punctuation."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from .candidates import HintBatch, Predictions
from .decoding import Candidate, DecodingState, get_affected_positions
from .hints import Hint, HintFinder, standardize_replacement
from .length_errors import LENGTH_ERRORS
from .lookup_tables import KINDS_BY_SIMILARITY
from .modeling_corrector import CorrectorPreTrainedModel
from .normalization import CompactText, find_compatibility_edits, remove_character_spacing
from .punctuation import find_punctuation_edits
from .repeats import score_repeats
from .schema import HAN, LENGTH_KINDS, SUBSTITUTION_KINDS, Edit, Kind, Source, apply_edits
from .text_tables import CRASpellTextTables
from .text_utils import Script, Window, detect_text_script, split_into_batches, split_into_windows
from .user_words import ConfusionList, TermMatcher

# A CPU is fastest while a batch's activations fit its cache. An accelerator needs larger batches.
_CPU_BATCH_TOKENS, _ACCELERATOR_BATCH_TOKENS = 1280, 16384
_SURROGATE = re.compile("[\ud800-\udfff]")


class CorrectionRequest(NamedTuple):
    """The options of `CRASpellPipeline.__call__`."""

    threshold: float | None = None
    source: Source = "typing"
    kinds: tuple[Kind, ...] = SUBSTITUTION_KINDS + LENGTH_KINDS
    punctuation: bool = False
    protect: TermMatcher = TermMatcher()
    confusions: ConfusionList = ConfusionList()
    progress: Callable[[int], object] | None = None
    batch_size: int | None = None


class _Row(NamedTuple):
    text_index: int
    window: Window

    @property
    def length(self) -> int:
        return self.window.end - self.window.start


class TextCorrector:
    """It keeps no state of a call, so calls may interleave at `progress`."""

    def __init__(self, model: CorrectorPreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.tokenizer, self.device = model, tokenizer, model.device
        self._vocabulary = tokenizer.get_vocab()
        self._tokens = {token_id: token for token, token_id in self._vocabulary.items()}
        token_ids = range(model.config.vocab_size)
        self._is_han = torch.tensor([bool(HAN.fullmatch(self._tokens.get(token_id, ""))) for token_id in token_ids])
        self._max_batch_tokens = _CPU_BATCH_TOKENS if self.device.type == "cpu" else _ACCELERATOR_BATCH_TOKENS
        self._tables: CRASpellTextTables | None = getattr(model, "text_tables", None)
        self._hint_finder = HintFinder(model, self._vocabulary) if self._tables else None

    @torch.inference_mode()
    def find_edits(self, texts: Sequence[str], request: CorrectionRequest) -> list[list[Edit]]:
        """Return each text's edits, sorted and without overlaps."""
        prepared = [self._prepare_text(text, request) for text in texts]
        self._decode_in_rounds([state for _, _, state in prepared], request)
        results = []
        for text, (edits, compact, state) in zip(texts, prepared, strict=True):
            edits += compact.restore_offsets(state.edits)
            if request.punctuation or "punctuation" in request.kinds:
                taken = request.protect.find_positions(text) | request.confusions.find_edits(text, set())[1]
                edits += _filter_disjoint(find_punctuation_edits(text), taken | _get_edited_positions(edits))
            results.append(sorted(edits, key=lambda edit: (edit["start"], edit["end"])))
        return results

    def _prepare_text(self, text: str, request: CorrectionRequest) -> tuple[list[Edit], CompactText, DecodingState]:
        """Return the edits that need no model, the text that the model sees, and its decoding state."""
        frozen = request.protect.find_positions(text)
        edits, matched = request.confusions.find_edits(text, frozen)
        frozen |= matched
        compact = CompactText(text, range(len(text) + 1))
        if self._tables:
            glyph_edits = _filter_disjoint(find_compatibility_edits(text), frozen)
            frozen |= _get_edited_positions(glyph_edits)
            edits += glyph_edits if "shape" in request.kinds and request.threshold != 1 else []
            compact = remove_character_spacing(apply_edits(text, glyph_edits))
        if compact.text != text:
            frozen = {index for index, offset in enumerate(compact.offsets) if offset in frozen}
            frozen |= request.protect.find_positions(compact.text)
        return edits, compact, DecodingState(compact.text, frozen, self.model.config.keep_pronouns)

    def _decode_in_rounds(self, states: Sequence[DecodingState], request: CorrectionRequest) -> None:
        config = self.model.config
        if set(request.kinds) <= {"punctuation"}:
            return
        rows = [_Row(i, w) for i, state in enumerate(states) for w in split_into_windows(state.text, config.row_length)]
        candidates = self._find_repeats(states, request)
        for round_index in range(config.rounds):
            rows.sort(key=lambda row: -row.length)
            lengths = [row.length for row in rows]
            for batch in split_into_batches(rows, lengths, self._max_batch_tokens, request.batch_size):
                for row, candidate in self._find_candidates(states, batch, request):
                    candidates[row.text_index].append(candidate)
                if request.progress:
                    request.progress(0 if round_index else sum(w.core_end - w.core_start for _, w in batch))
            is_last = round_index == config.rounds - 1
            pending = {i: states[i].apply_round(found, config.round_reach, is_last) for i, found in candidates.items()}
            rows = [row for row in rows if row.window.contains_any(pending.get(row.text_index, ()))]
            if config.round_reach:
                rows = [_Row(index, window.crop_around(pending[index])) for index, window in rows]
            candidates.clear()

    def _find_repeats(self, states: Sequence[DecodingState], request: CorrectionRequest) -> dict[int, list[Candidate]]:
        candidates, config = defaultdict(list), self.model.config
        if self._tables and config.length_edits and "extra" in request.kinds:
            threshold = next(value for value in (request.threshold, config.threshold, 0.5) if value is not None)
            texts = [state.text for state in states]
            for index, candidate in score_repeats(texts, self._tables, self.score_masks, config.repeat_bias, threshold):
                candidates[index].append(candidate)
        return candidates

    @torch.inference_mode()
    def score_masks(self, spans: Sequence[tuple[str, int, int]]) -> Tensor:
        """Given short texts, each with a span, return the log-probability of each span when it is masked."""
        scores = []
        for batch in split_into_batches(spans, [len(text) for text, *_ in spans], self._max_batch_tokens):
            input_ids, attention_mask = self._tokenize([text for text, *_ in batch])
            is_masked = _build_span_mask([span for _, *span in batch], input_ids.shape[1])
            inputs = (tensor.to(self.device) for tensor in (input_ids, attention_mask, is_masked))
            scores.append(self.model.score_masked_tokens(*inputs).cpu())
        return torch.cat(scores)

    def _tokenize(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        # The tokenizer rejects lone surrogates. Its own conversion to tensors is several times slower.
        batch = self.tokenizer([_SURROGATE.sub("\ufffd", text) for text in texts], padding=True)
        return torch.tensor(batch["input_ids"]), torch.tensor(batch["attention_mask"])

    def _find_candidates(
        self, states: Sequence[DecodingState], rows: Sequence[_Row], request: CorrectionRequest
    ) -> Iterator[tuple[_Row, Candidate]]:
        """Run the model on one batch, and yield the candidates of the requested kinds, positioned in their texts."""
        pieces = [states[index].text[window.start : window.end] for index, window in rows]
        input_ids, attention_mask = self._tokenize(pieces)
        editable_mask, hint_batch = self._is_han[input_ids], None
        hints: list[dict[int, Hint]] = [{} for _ in rows]
        if self._hint_finder:
            scripts = [states[index].scripts.text_script for index, _ in rows]
            hints = self._hint_finder.find_hints(pieces, scripts, request.source)
            hint_batch = self._collate_hints(hints, input_ids)
            editable_mask |= hint_batch.is_forced.cpu()
            for index, piece in enumerate(pieces):
                for start, end in self._hint_finder.find_classical_spans(piece):
                    editable_mask[index, start + 1 : end + 1] = False
        cores = [(window.core_start - window.start, window.core_end - window.start) for _, window in rows]
        editable_mask &= _build_span_mask(cores, input_ids.shape[1])
        predictions = self.model.predict_candidates(
            input_ids.to(self.device),
            attention_mask.to(self.device),
            editable_mask.to(self.device),
            threshold=request.threshold,
            source=request.source,
            length_edits=not set(request.kinds).isdisjoint(LENGTH_KINDS),
            hints=hint_batch,
        )
        for index, candidate in (
            *self._convert_substitutions(predictions, pieces, hints, request),
            *self._convert_length_errors(predictions, pieces, request),
        ):
            window = rows[index].window
            position = window.start + candidate.position
            if not position == window.core_end < window.end:  # an insertion there belongs to the next window
                yield rows[index], candidate._replace(position=position)

    def _get_token_id(self, character: str) -> int:
        return self._vocabulary.get(character, self._vocabulary[str(self.tokenizer.unk_token)])

    def _collate_hints(self, hints: Sequence[dict[int, Hint]], input_ids: Tensor) -> HintBatch:
        token_ids, log_priors = torch.full((*input_ids.shape, 2), -1), torch.zeros(*input_ids.shape, 2)
        is_forced = torch.zeros_like(input_ids, dtype=torch.bool)
        if flat := [(index, hint) for index, own in enumerate(hints) for hint in own.values()]:
            indices = torch.tensor([(index, hint.position + 1) for index, hint in flat]).unbind(1)
            proposals = [(hint.runner_up or ("", 0), (hint.replacement, hint.log_prior)) for _, hint in flat]
            token_ids[indices] = torch.tensor(
                [[self._get_token_id(c) if c else -1 for c, _ in own] for own in proposals]
            )
            log_priors[indices] = torch.tensor([[float(prior) for _, prior in own] for own in proposals])
            is_forced[indices] = torch.tensor([hint.is_forced for _, hint in flat])
        token_ids.masked_fill_(token_ids == input_ids[..., None], -1)  # both are [UNK]
        return HintBatch(token_ids.to(self.device), log_priors.to(self.device), is_forced.to(self.device))

    def _convert_substitutions(
        self,
        predictions: Predictions,
        pieces: Sequence[str],
        hints: Sequence[dict[int, Hint]],
        request: CorrectionRequest,
    ) -> Iterator[tuple[int, Candidate]]:
        allowed = ([kind for kind in kinds if kind in request.kinds] for kinds in KINDS_BY_SIMILARITY)
        kind_names = [kinds[-1 if request.source == "ocr" else 0] if kinds else None for kinds in allowed]
        for index, column, is_plausible, *fields in zip(*(field.tolist() for field in predictions[:-1]), strict=True):
            position, hint = column - 1, hints[index].get(column - 1)  # [CLS] comes first
            for token_id, score, is_accepted, similarity in zip(*fields, strict=True) if is_plausible else ():
                replacement = self._tokens.get(token_id, "")
                if hint and token_id == self._get_token_id(hint.replacement):
                    replacement, similarity = hint.replacement, similarity or hint.similarity
                elif is_accepted and self._tables and detect_text_script(pieces[index]) is Script.SIMPLIFIED:
                    replacement = standardize_replacement(pieces[index], position, replacement)
                if score > 0 and (kind := kind_names[similarity]):
                    yield index, Candidate(position, replacement, score, kind, is_accepted)

    def _convert_length_errors(
        self, predictions: Predictions, pieces: Sequence[str], request: CorrectionRequest
    ) -> Iterator[tuple[int, Candidate]]:
        for (index, column, tag, _, inserted_ids), score, is_accepted in predictions.length_errors:
            error, position = LENGTH_ERRORS[tag], column - 1
            replacement = "".join(self._tokens.get(token_id, "?") for token_id in inserted_ids)
            replacement += error.correct_prefix(pieces[index][position : position + error.span])
            candidate = Candidate(position, replacement, score, error.kind, is_accepted, error.span)
            if error.kind in request.kinds and not (self._tables and candidate.is_repeat_in(pieces[index])):
                yield index, candidate


def _build_span_mask(spans: Sequence[Sequence[int]], width: int) -> Tensor:
    """Return the (rows, `width`) mask of the tokens in each row's span of characters."""
    starts, ends = torch.tensor(spans).T[..., None]
    positions = torch.arange(width) - 1  # [CLS] comes first
    return (starts <= positions) & (positions < ends)


def _get_edited_positions(edits: Iterable[Edit]) -> set[int]:
    return {position for edit in edits for position in get_affected_positions(edit["start"], edit["end"])}


def _filter_disjoint(edits: Iterable[Edit], positions: set[int]) -> list[Edit]:
    return [edit for edit in edits if positions.isdisjoint(get_affected_positions(edit["start"], edit["end"]))]
