"""Word knowledge that proposes replacements to the model, which rescores each with a mask slot and may reject it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from .candidates import LOG_ZERO
from .configuration_craspell import CRASpellConfig
from .lookup_tables import SHAPE, SOUND, WORD_RADIUS, CRASpellErrorModel, CRASpellWordModel
from .schema import HAN_RANGE, Source
from .script_tables import JAPANESE_STANDARD_FORMS, JAPANESE_VARIANTS
from .text_tables import COMMON_HAN, MODERN_MARKER, PARTICLE, PARTICLES, CRASpellTextTables
from .text_utils import SENTENCE, Script, detect_sentence_script, get_simplified_form
from .user_words import TermMatcher
from .word_forms import WORD_FORMS

_MIN_PARTICLE_LOG_ODDS = -1.0  # below this, a particle gets a slot only if the gate detects it
_MIN_BOUNDARY_GAIN = -1.0  # a replacement that loses more PMI than this cuts across words
_MIN_CLASSICAL_LENGTH = 6
_UNKNOWN_CHARACTER_LOG_PRIOR = -3.0
_WORD_FORM_MATCHER = TermMatcher(WORD_FORMS)
_JAPANESE_FORMS = dict(zip(JAPANESE_VARIANTS, JAPANESE_STANDARD_FORMS, strict=True))
_JAPANESE_FORM = re.compile(f"[{JAPANESE_VARIANTS}]")
_OCR_SYMBOLS = dict.fromkeys("—–―─-－ー", "一") | dict.fromkeys("+＋", "十") | dict.fromkeys("=＝ニ", "二")
_SYMBOL = f"[{re.escape(''.join(_OCR_SYMBOLS))}]"
_OCR_SYMBOL = re.compile(rf"(?<![!-~])(?<!{_SYMBOL}){_SYMBOL}(?![!-~])(?!{_SYMBOL})")
_HAN_RUN = re.compile(f"[{HAN_RANGE}]{{4,}}")


class Hint(NamedTuple):
    position: int
    replacement: str
    log_prior: float  # in place of the error model's
    similarity: int = 0  # if the error model lacks the pair
    is_forced: bool = True  # whether the position gets a slot even if the gate does not detect it
    runner_up: tuple[str, float] | None = None  # another replacement, with its log-prior


class HintFinder:
    """`model` must have `text_tables`."""

    def __init__(self, model: Any, vocabulary: Mapping[str, int]) -> None:
        self._config: CRASpellConfig = model.config
        self._error_model: CRASpellErrorModel = model.error_model
        self._word_model: CRASpellWordModel | None = model.word_model
        tables: CRASpellTextTables = model.text_tables
        self._tables, self._vocabulary = tables, vocabulary
        self._classical_weights = dict(zip(map(chr, COMMON_HAN), tables.classical_weights.tolist(), strict=True))
        self._idioms = set(tables.get_idioms())
        # With one wrong character, an idiom still has its first or its second pair of characters.
        self._idioms_by_pair: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for idiom in sorted(self._idioms):
            for offset in (0, 2):
                self._idioms_by_pair[idiom[offset : offset + 2]].append((offset, idiom))

    def find_classical_spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the sentences in classical Chinese, whose spelling the model would modernize."""
        for sentence in SENTENCE.finditer(text):
            if MODERN_MARKER.search(sentence.group()):
                continue
            weights = [weight for weight in map(self._classical_weights.get, sentence.group()) if weight is not None]
            if len(weights) >= _MIN_CLASSICAL_LENGTH and sum(weights) > self._config.classical_threshold * len(weights):
                yield sentence.span()

    def find_hints(self, texts: Sequence[str], scripts: Sequence[Script], source: Source) -> list[dict[int, Hint]]:
        """Return each text's hints by position. `scripts` are those of the documents that `texts` come from."""
        hints: list[dict[int, Hint]] = [{} for _ in texts]
        if source != "ocr":  # a scan has its author's particles
            for index, hint in self._find_particles(texts):
                hints[index][hint.position] = hint
        for text, text_script, own in zip(texts, scripts, hints, strict=True):
            if words := [*self._find_idioms(text), *self._find_word_forms(text)]:
                # Other regions have other standards.
                is_simplified = detect_sentence_script(text, text_script) is Script.SIMPLIFIED
                own |= {hint.position: hint for hint in words if is_simplified}
            own |= {hint.position: hint for hint in self._find_foreign_glyphs(text, text_script, source)}
        return hints

    def _find_particles(self, texts: Sequence[str]) -> Iterator[tuple[int, Hint]]:
        found = [(index, match.start()) for index, text in enumerate(texts) for match in PARTICLE.finditer(text)]
        rows = self._tables.score_particles([(texts[index], position) for index, position in found]).tolist()
        weight, from_attributive, to_attributive, other_bias = self._config.particle_prior
        for (index, position), logits in zip(found, rows, strict=True):
            observed, priors = PARTICLES.index(texts[index][position]), []
            for intended in sorted({0, 1, 2} - {observed}, key=lambda i: -logits[i]):
                bias = from_attributive if observed == 0 else to_attributive if intended == 0 else other_bias
                priors.append((PARTICLES[intended], weight * (logits[intended] - logits[observed]) + bias))
            is_forced = logits[PARTICLES.index(priors[0][0])] - logits[observed] > _MIN_PARTICLE_LOG_ODDS
            yield index, Hint(position, *priors[0], SOUND, is_forced, priors[1])

    def _find_idioms(self, text: str) -> Iterator[Hint]:
        for run in _HAN_RUN.finditer(text):
            for index in range(run.start(), run.end() - 1):
                for offset, idiom in self._idioms_by_pair.get(text[index : index + 2], ()):
                    start = index - offset
                    if run.start() <= start <= run.end() - len(idiom):
                        yield from self._match_idiom(text, start, idiom)

    def _match_idiom(self, text: str, start: int, idiom: str) -> Iterator[Hint]:
        written = text[start : start + len(idiom)]
        differences = [i for i, character in enumerate(idiom) if written[i] != character]
        if len(differences) != 1 or written in self._idioms or written[differences[0]] not in self._vocabulary:
            return
        position, replacement = start + differences[0], idiom[differences[0]]
        log_prior = _UNKNOWN_CHARACTER_LOG_PRIOR
        if replacement in self._vocabulary:
            observed_id, intended_id = self._encode_text(text[position] + replacement)[:, None]
            candidates = self._error_model(observed_id)
            column, is_candidate = candidates.find_columns(intended_id)
            log_prior = float(candidates.log_prior[0, column]) if is_candidate else LOG_ZERO
        if log_prior > LOG_ZERO:
            yield Hint(position, replacement, log_prior + self._config.idiom_bias)

    def _find_word_forms(self, text: str) -> Iterator[Hint]:
        for start, end in _WORD_FORM_MATCHER.find_spans(text):
            standard = WORD_FORMS[text[start:end]]
            if self._compute_word_gain(text, start, standard) > _MIN_BOUNDARY_GAIN:
                for position, character in enumerate(standard, start):
                    if character != text[position]:
                        yield Hint(position, character, self._config.word_form_log_prior)

    def _find_foreign_glyphs(self, text: str, text_script: Script, source: Source) -> Iterator[Hint]:
        """Japanese forms, and the symbols that OCR reads for 一, 十 and 二, where the character completes a word."""
        replacements = {match.start(): _JAPANESE_FORMS[match.group()] for match in _JAPANESE_FORM.finditer(text)}
        if source == "ocr":
            replacements |= {match.start(): _OCR_SYMBOLS[match.group()] for match in _OCR_SYMBOL.finditer(text)}
        for position, character in replacements.items():
            if detect_sentence_script(text, text_script) is not Script.TRADITIONAL:
                character = get_simplified_form(character)
            if self._compute_word_gain(text, position, character) > 0:
                yield Hint(position, character, 0.0, SHAPE)

    def _compute_word_gain(self, text: str, start: int, replacement: str) -> float:
        if not self._word_model:
            return 0.0
        end = start + len(replacement)
        before, after = text[max(start - WORD_RADIUS, 0) : start], text[end : end + WORD_RADIUS]
        windows = [f"{before}{middle}{after}".ljust(2 * WORD_RADIUS) for middle in (text[start:end], replacement)]
        original, corrected = self._word_model.score_segmentation(torch.stack(list(map(self._encode_text, windows))))
        return float(corrected - original)

    def _encode_text(self, text: str) -> torch.Tensor:
        return self._error_model.row_of_token.new_tensor([self._vocabulary.get(c, 0) for c in text], dtype=torch.long)


def standardize_replacement(text: str, position: int, replacement: str) -> str:
    """Return `replacement`, or the standard character if it would complete a nonstandard form, as 着 does in 显着."""
    start = max(position - WORD_RADIUS, 0)
    window = text[start:position] + replacement + text[position + 1 : position + 1 + WORD_RADIUS]
    for form_start, form_end in _WORD_FORM_MATCHER.find_spans(window):
        if form_start <= position - start < form_end:
            return WORD_FORMS[window[form_start:form_end]][position - start - form_start]
    return replacement
