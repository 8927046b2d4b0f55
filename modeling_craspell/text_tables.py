"""Statistics of well-edited text, over characters and not tokens: 的/地/得, repeats, classical Chinese and idioms."""

import re
import string
import zlib
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from .configuration_craspell import CRASpellConfig
from .schema import HAN_RANGE
from .script_tables import SIMPLIFIED_FORMS, VARIANTS

PARTICLES = "的地得"
PARTICLE = re.compile(f"[{PARTICLES}]")
REPEAT = re.compile(f"(?=([{HAN_RANGE}]{{1,4}}?)\\1)")
MODERN_MARKER = re.compile("[的了这這们們个個吗嗎呢很么麼0-9０-９A-Za-z]")  # classical Chinese has none of these
COMMON_HAN = range(0x4E00, 0xA000)
REPEAT_FEATURE_COUNT = 5
_PRIME = 2**31 - 1
_RADIUS = 3
_CHARACTER_CLASSES = str.maketrans(
    VARIANTS + string.digits + string.ascii_letters + "，；：！？\n\r",
    SIMPLIFIED_FORMS + "0" * 10 + "a" * 52 + ",,,。。\0\0",
)


def _build_multipliers(templates: str) -> Tensor:
    """Each template is the hexadecimal indices of the columns that it hashes. All are part of the checkpoint format."""
    rows = [
        [zlib.crc32(f"{template} {column}".encode()) % _PRIME * (f"{column:x}" in template) for column in range(16)]
        for template in templates.split()
    ]
    return torch.tensor(rows, device="cpu")


# Columns 0-2 are the characters before a span, and 3-5 those after it. 6 and 7 say whether each side starts with a
# doubled character. 8 is the span's length, 9 its hash, a and b its first and last characters, and f a constant.
_PARTICLE_MULTIPLIERS = _build_multipliers("0 1 2 3 4 5 01 12 23 34 45 24 13 012 345 123 234 1234 63 67f")
_REPEAT_MULTIPLIERS = _build_multipliers("8f 9 29 93 129 934 293 82 83 8a 8b 82a 8b3 678")


def _hash_contexts(spans: Iterable[tuple[str, int, int]], multipliers: Tensor, bucket_count: int) -> Tensor:
    rows = []
    for text, start, end in spans:
        before, after = text[max(start - _RADIUS, 0) : start].rjust(_RADIUS, "\0"), text[end : end + _RADIUS]
        context = (before + after.ljust(_RADIUS, "\0") + text[start:end]).translate(_CHARACTER_CLASSES)
        codes, span_hash = list(map(ord, context)), zlib.crc32(context[2 * _RADIUS :].encode()) >> 8
        flags = (codes[1] == codes[2], codes[3] == codes[4])
        rows.append([*codes[: 2 * _RADIUS], *flags, end - start, span_hash, codes[2 * _RADIUS], codes[-1], 0, 0, 0, 1])
    return torch.tensor(rows, dtype=torch.long).view(-1, 16) @ multipliers.T % _PRIME % bucket_count


def hash_particle_contexts(positions: Iterable[tuple[str, int]], bucket_count: int) -> Tensor:
    """Return (N, templates) indices into `particle_weights`. They do not depend on the particle itself."""
    return _hash_contexts(((text, i, i + 1) for text, i in positions), _PARTICLE_MULTIPLIERS, bucket_count)


def hash_repeat_contexts(spans: Iterable[tuple[str, int, int]], bucket_count: int) -> Tensor:
    """Return (N, templates) indices into `repeat_weights`. A span covers both copies."""
    return _hash_contexts(spans, _REPEAT_MULTIPLIERS, bucket_count)


class CRASpellTextTables(nn.Module):
    """Logistic regressions over hashed character n-grams, and a list of idioms.

    - `particle_weights`: the log-odds of 地 and of 得 against 的.
    - `repeat_weights`: the log-odds that a repeat is an error.
    - `repeat_coefficients`: weigh those log-odds and the masked-LM's scores, for one character and for several.
    - `classical_weights`: for each of `COMMON_HAN`, its log-likelihood ratio of classical to modern Chinese.
    - `idioms`: UTF-8 text, one to a line.
    """

    def __init__(self, config: CRASpellConfig) -> None:
        super().__init__()
        self.bucket_count = config.ngram_bucket_count
        self.particle_weights = nn.Buffer(torch.zeros(self.bucket_count, len(PARTICLES) - 1))
        self.repeat_weights = nn.Buffer(torch.zeros(self.bucket_count))
        self.repeat_coefficients = nn.Buffer(torch.zeros(2, REPEAT_FEATURE_COUNT))
        self.classical_weights = nn.Buffer(torch.zeros(len(COMMON_HAN)))
        self.idioms = nn.Buffer(torch.zeros(config.idiom_byte_count, dtype=torch.uint8))

    def score_particles(self, positions: Sequence[tuple[str, int]]) -> Tensor:
        """Return (N, `PARTICLES`) logits."""
        weights = self.particle_weights[hash_particle_contexts(positions, self.bucket_count)]
        return nn.functional.pad(weights.float().sum(1), (1, 0)).cpu()

    def score_repeats(self, spans: Sequence[tuple[str, int, int]]) -> Tensor:
        return self.repeat_weights[hash_repeat_contexts(spans, self.bucket_count)].float().sum(1).cpu()

    def get_idioms(self) -> list[str]:
        return bytes(self.idioms.tolist()).decode().split()
