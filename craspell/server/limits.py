"""The size limits of requests."""

from collections.abc import Sequence
from typing import Any

from fastapi import HTTPException

MAX_REQUEST_CHARACTERS = 100_000
MAX_REQUEST_TEXTS = 10_000
MAX_REQUEST_BYTES = 2_000_000  # fits MAX_REQUEST_CHARACTERS with every character escaped
MAX_DOCUMENT_CHARACTERS = 1_000_000
MAX_FILE_BYTES = 50_000_000
MAX_DOCUMENT_REQUEST_BYTES = 80_000_000  # fits a file of MAX_FILE_BYTES in Base64, and its edits

LIMIT_RESPONSES: dict[int | str, dict[str, Any]] = {
    413: {"description": "The request is too large."},
    503: {"description": "The queue is full, or the server is shutting down."},
}


def validate_size(texts: Sequence[str], max_characters: int = MAX_REQUEST_CHARACTERS) -> None:
    if len(texts) > MAX_REQUEST_TEXTS:
        raise HTTPException(413, f"A request may have at most {MAX_REQUEST_TEXTS} texts, but got {len(texts)}.")
    if (character_count := sum(map(len, texts))) > max_characters:
        raise HTTPException(413, f"A request may have at most {max_characters} characters, but got {character_count}.")
