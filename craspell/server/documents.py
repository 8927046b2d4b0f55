"""The page's endpoints. They are stateless: the page sends the file again with the edits to write."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Base64Bytes, BaseModel, Field, NonNegativeInt
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from craspell.formats import Prose, extract_prose
from craspell.server import limits
from craspell.server.files import FILE_SUFFIXES, UploadedDocument, open_document
from craspell.server.options import RequestOptions, Text
from craspell.server.scheduling import get_scheduler
from craspell.server.suggestions import Utf16Offsets, group_by_word, has_fix, list_candidates
from modeling_craspell.schema import Edit

_PROGRESS_INTERVAL_SECONDS = 0.25

logger = logging.getLogger(__name__)
router = APIRouter(prefix="/documents", include_in_schema=False, max_body_size=limits.MAX_DOCUMENT_REQUEST_BYTES)


class UploadedFile(BaseModel):
    name: Annotated[str, Field(max_length=1000)]
    content: Base64Bytes


class CheckRequest(RequestOptions):
    text: Text = ""
    file: UploadedFile | None = None


class AcceptedEdit(BaseModel):
    """A finding's `edit`, which indexes the file's prose, with the replacement that the user chose."""

    start: NonNegativeInt
    end: NonNegativeInt
    original: Text
    replacement: Text


class WriteRequest(BaseModel):
    file: UploadedFile
    edits: list[AcceptedEdit]
    track_changes: bool = True


@router.get("/settings")
async def get_settings(request: Request) -> dict[str, Any]:
    defaults = get_scheduler(request).default_options
    return {
        "source": defaults.get("source") or "typing",
        "punctuation": bool(defaults.get("punctuation")),
        "maxCharacters": limits.MAX_DOCUMENT_CHARACTERS,
        "maxFileBytes": limits.MAX_FILE_BYTES,
        "fileSuffixes": FILE_SUFFIXES,
    }


@router.post("/check")
async def check_document(body: CheckRequest, request: Request) -> StreamingResponse:
    """Stream JSON Lines: a file's `text`, then `progress` fractions, then either `findings` or an `error`."""
    first_event: dict[str, Any] = {"progress": 0}
    if body.file:
        document = await run_in_threadpool(_open_file, body.file)
        prose = document.prose
        first_event = {"text": prose.source, "unreadParts": document.unread_parts}
    else:
        limits.validate_size([body.text], limits.MAX_DOCUMENT_CHARACTERS)
        prose = await run_in_threadpool(extract_prose, body.text, "text")

    async def stream_lines() -> AsyncIterator[str]:
        yield json.dumps(first_event) + "\n"
        async for event in _stream_check_events(prose, body, request):
            yield json.dumps(event) + "\n"

    # X-Accel-Buffering stops nginx from holding the progress events back.
    return StreamingResponse(stream_lines(), headers={"X-Accel-Buffering": "no"}, media_type="application/jsonl")


async def _stream_check_events(prose: Prose, body: CheckRequest, request: Request) -> AsyncIterator[dict[str, Any]]:
    try:
        job = get_scheduler(request).submit([prose.text], body.to_pipeline_options())
        result = asyncio.create_task(job.wait_for_result(request))
        try:
            while not (await asyncio.wait([result], timeout=_PROGRESS_INTERVAL_SECONDS))[0]:
                yield {"progress": job.processed_character_count / max(job.character_count, 1)}
        finally:
            result.cancel()
            job.future.cancel()
        [correction] = result.result()
        yield {"findings": await run_in_threadpool(_describe_findings, prose, correction["edits"])}
    except ClientDisconnect:
        return
    # The response status has been sent, so a failure is reported in the stream.
    except HTTPException as error:
        yield {"error": {"status": error.status_code, "detail": error.detail}}
    except Exception:
        logger.exception("The document check failed")
        yield {"error": {"status": 500, "detail": ""}}


def _describe_findings(prose: Prose, edits: Sequence[Edit]) -> list[dict[str, Any]]:
    """`start` and `end` are UTF-16 offsets into `prose.source`, and each candidate's `text` replaces that span."""
    offsets = Utf16Offsets(prose.source)
    return [
        {
            "start": offsets.convert(finding.splice.start),
            "end": offsets.convert(finding.splice.end),
            "original": prose.source[finding.splice.start : finding.splice.end],
            "word": prose.source[span.start : span.end],
            "kind": finding.edit["kind"],
            "message": finding.edit.get("message"),
            "candidates": [
                {
                    "text": other.splice.replacement,
                    "replacement": other.edit["replacement"],
                    "score": other.edit["score"],
                }
                for other in list_candidates(prose, finding)
            ],
            "edit": {"start": finding.edit["start"], "end": finding.edit["end"], "original": finding.edit["original"]},
        }
        for span in group_by_word(prose.source, list(prose.locate_edits(edits)))
        for finding in span.findings
    ]


@router.post("/write")
def write_document(body: WriteRequest) -> Response:
    """Return the file with the accepted edits. Either all of them are written, or the request fails."""
    document = _open_file(body.file)
    text, previous_end = document.prose.text, 0
    edits: list[Edit] = []
    for index, edit in enumerate(body.edits):
        if not previous_end <= edit.start <= edit.end <= len(text) or text[edit.start : edit.end] != edit.original:
            raise HTTPException(422, f"`edits[{index}]` is out of order or does not match the file: {edit}.")
        previous_end = edit.end
        if edit.replacement != edit.original:
            edits.append(
                Edit(
                    start=edit.start,
                    end=edit.end,
                    original=edit.original,
                    replacement=edit.replacement,
                    score=1.0,
                    kind="other",
                    alternatives=[],
                )
            )
    findings = list(document.prose.locate_edits(edits))
    writable_spans = {(finding.edit["start"], finding.edit["end"]) for finding in findings if has_fix(finding)}
    for expected in edits:
        if (expected["start"], expected["end"]) not in writable_spans:
            change = f"{expected['original']!r} to {expected['replacement']!r}"
            raise HTTPException(422, f"The change from {change} would damage the structure of {body.file.name}.")
    try:
        return Response(document.write_findings(findings, body.track_changes), media_type="application/octet-stream")
    except ValueError as error:
        raise HTTPException(422, str(error)) from error


def _open_file(file: UploadedFile) -> UploadedDocument:
    if len(file.content) > limits.MAX_FILE_BYTES:
        raise HTTPException(413, f"A file may have at most {limits.MAX_FILE_BYTES} bytes, but got {len(file.content)}.")
    try:
        return open_document(file.content, file.name)
    except ValueError as error:
        raise HTTPException(415, str(error)) from error
