"""The well-edited part of the corpus, split into lines to fit tables on and lines to evaluate on."""

import zlib
from collections.abc import Iterable
from pathlib import Path

from craspell_io.text_files import InputError, read_text

# Texts that editors have read, and the model-written ones, which follow the written standard for 的, 地 and 得.
PROOFREAD_SOURCES = ("news_voa", "official_reports_policy", "school_exams", "tech_books")
WELL_EDITED_SOURCES = (
    *PROOFREAD_SOURCES,
    *("*_model", "abstracts_csl", "counselling_chat", "fiction_children", "finance", "medical_exam", "official_laws"),
    *("tatoeba", "tech_articles", "tech_docs", "travel_film_music"),
)
_HELD_OUT_INTERVAL = 50


def read_corpus_lines(data_dir: Path, sources: Iterable[str], held_out: bool = False) -> list[str]:
    """Return the lines of the `sources`, which are patterns of names in `corpus/`. One in 50 is `held_out`."""
    paths = [path for source in sources for path in sorted(data_dir.glob(f"corpus/{source}.*.txt.bz2"))]
    if not paths:
        raise InputError(f"{data_dir}: has no files corpus/NAME.SHARD.txt.bz2; see docs/data.md")
    lines = (line for path in paths for line in read_text(path, "utf-16").text.splitlines())
    return [line for line in lines if (zlib.crc32(line.encode()) % _HELD_OUT_INTERVAL == 0) == held_out]
