"""Identifies the source and target columns of pair files and confusion lists, and rows that are not data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from modeling_craspell.schema import HAN

HEADER_SEARCH_ROWS = 10
MAX_NAME_LENGTH = 32

# These names take precedence, so that a field such as `error` beside `source` is not ambiguous.
_PRIMARY_NAMES = (
    {"typed", "source", "src", "wrong", "input", "origin", "original", "originaltext"}
    | {"原文", "错句", "错误", "错词", "错字", "错别字"},
    {"correct", "target", "tgt", "right", "output", "corrected", "correcttext"}
    | {"正确", "正句", "正词", "正字", "改为"},
)
_NOUN = (
    "(?:的?(?:[写寫用说說]法|拼[写寫]|[词詞][语語形汇彙条條]?|用?字[词詞]?|用[词詞]|句子?|[语語]句|文[本字]?|形式|[内內]容|表述|"
    "[结結]果)|(?:word|form|text|sentence|spelling|term|phrase)s?)?"
)
_EDIT_VERB = "(?:修?改|修[订訂]|[纠糾更改修订訂校]正|[纠糾][错錯]|校[对對]|替[换換])"
_NAME_PATTERNS = (
    re.compile(
        f"(?:(?:常[见見]|易)?[错錯][误誤别別]?|[误誤]|[别別]|原始?|[旧舊]|[不非](?:正[确確]|[规規][范範]|[标標][准準])|[异異]形|"
        f"[变變][体體]|[输輸]入|查找|{_EDIT_VERB}前|待{_EDIT_VERB}|typed|source|src|wrong|input|origin(?:al)?|incorrect|"
        f"typos?|errors?|mistakes?|misspel(?:t|led|lings?)|bad|before|old|from|find){_NOUN}"
    ),
    re.compile(
        f"(?:[对對]|正[确確]?|新|[规規][范範]|[标標][准準]|本[体體]|目[标標]|[输輸]出|[应應](?:[该該当當])?[为為作]|"
        f"(?:建[议議]|推[荐薦]){_EDIT_VERB}?|{_EDIT_VERB}(?:[后後为為成]|建[议議])?|target|tgt|right|output|"
        f"correct(?:ed|ions?)?|fix(?:e[sd])?|replace(?:ment)?|suggestion|good|after|new|to){_NOUN}"
    ),
)
_NUMBER = re.compile(r"\d[\d.,\s]*+(?:[Ee][+-]\d+)?")
_HAN_NUMERALS = set("〇零一二两三四五六七八九十百千万亿壹贰叁肆伍陆柒捌玖拾佰仟兩萬億点點")


def find_columns(names: Iterable[str]) -> tuple[int, int] | None:
    """Return the indices of the source and the target column, if exactly one of `names` stands for each."""
    names = list(names)
    indices = []
    for side in (0, 1):
        ranks = [_rank_name(name, side) if len(name) <= MAX_NAME_LENGTH else 0 for name in names]
        best_rank = max(ranks, default=0)
        if not best_rank or ranks.count(best_rank) > 1:
            return None
        indices.append(ranks.index(best_rank))
    return indices[0], indices[1]


def is_partial_header(first: str, second: str) -> bool:
    """Whether one cell is a Chinese column name, and the other is neither a column name nor a misspelling of it."""
    has_name = any(
        2 <= len(cell) <= MAX_NAME_LENGTH and HAN.match(cell) and (_rank_name(cell, 0) or _rank_name(cell, 1))
        for cell in (first, second)
    )
    min_similarity = 0.5 if len(first) == len(second) == 2 else 0.6
    return has_name and compute_similarity(first, second) < min_similarity


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_count_row(source: str, target: str) -> bool:
    """Whether `target` is a count or a total, and not the correction of `source`, as `100` is for `一百`."""
    return is_number(target) and not _HAN_NUMERALS.issuperset(HAN.findall(source))


def compute_similarity(source: str, target: str) -> float:
    """Return the Dice coefficient of the characters, from 0 to 1. Case and the choice of punctuation are ignored."""
    first, second = (Counter(re.sub(r"[^\w\s]", ".", text.casefold())) for text in (source, target))
    return 2 * (first & second).total() / max(first.total() + second.total(), 1)


@lru_cache(maxsize=1024)
def _rank_name(name: str, side: int) -> int:
    """Return 2 for a primary name of `side` (0 is source, 1 is target), 1 for another name of it, or else 0."""
    name = re.sub(r"\(.*\)|[\s_*-]|:$", "", unicodedata.normalize("NFKC", name).casefold())
    return 2 if name in _PRIMARY_NAMES[side] else int(bool(_NAME_PATTERNS[side].fullmatch(name)))
