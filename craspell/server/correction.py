"""`POST /correct`: the pipeline's results for a list of texts, as JSON."""

from typing import Literal, TypedDict

from fastapi import APIRouter, HTTPException, Request
from pydantic import ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from craspell.formats import Prose, extract_prose
from craspell.server.limits import LIMIT_RESPONSES, MAX_REQUEST_CHARACTERS, validate_size
from craspell.server.options import RequestOptions, Text
from craspell.server.scheduling import get_scheduler
from modeling_craspell.schema import Correction, Edit

router = APIRouter(responses=LIMIT_RESPONSES)


class CorrectionRequest(RequestOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"texts": ["今天天汽很好"]}]})

    texts: list[Text] = Field(description=f"At most {MAX_REQUEST_CHARACTERS} characters in total.")
    type: Literal["lines", "text", "markdown"] = Field(
        "lines", description="`lines` reads each line alone; `text` joins hard-wrapped ones; `markdown` reads prose."
    )


class CorrectionResponse(TypedDict):
    results: list[Correction]


@router.post("/correct")
async def correct_texts(body: CorrectionRequest, request: Request) -> CorrectionResponse:
    """Correct each text. The results are in the same order, and offsets count code points from 0."""
    validate_size(body.texts)
    if body.type == "lines":
        proses = [Prose.from_text(text) for text in body.texts]
    else:
        try:
            proses = await run_in_threadpool(lambda: [extract_prose(text, body.type) for text in body.texts])
        except ValueError as error:
            raise HTTPException(422, f"A text cannot be read with `type`={body.type!r}: {error}") from error
    job = get_scheduler(request).submit([prose.text for prose in proses], body.to_pipeline_options())
    corrections = await job.wait_for_result(request)
    return {"results": [_map_to_source(*pair) for pair in zip(proses, corrections, strict=True)]}


def _map_to_source(prose: Prose, correction: Correction) -> Correction:
    findings = list(prose.locate_edits(correction["edits"]))
    edits: list[Edit] = [
        {**edit, "start": start, "end": end, "original": prose.source[start:end], "replacement": replacement}
        for edit, (start, end, replacement) in ((finding.edit, finding.splice) for finding in findings)
    ]
    return {"generated_text": prose.apply_findings(findings), "edits": edits}
