"""LanguageTool's HTTP interface, which editor plug-ins use. Its offsets count UTF-16 code units."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from craspell.formats import extract_prose
from craspell.formats.prose import Finding, Prose, Splice, apply_splices
from craspell.server.languagetool_request import CheckParameters, PlainText, read_parameters
from craspell.server.limits import LIMIT_RESPONSES, validate_size
from craspell.server.scheduling import get_scheduler
from craspell.server.suggestions import Utf16Offsets, WordSpan, group_by_word, has_fix, list_candidates
from modeling_craspell.schema import Edit

type JsonObject = dict[str, Any]

router = APIRouter(tags=["LanguageTool"])

_LANGUAGES = [
    {"name": "Chinese", "code": "zh", "longCode": "zh-CN"},
    {"name": "Chinese (Traditional)", "code": "zh", "longCode": "zh-TW"},
]
_SPELLING_RULE: JsonObject = {
    "id": "CRASPELL_SPELLER_RULE",  # clients apply their personal dictionary only to an id with this suffix
    "description": "错别字",
    "issueType": "misspelling",
    "category": {"id": "TYPOS", "name": "错别字"},
}
_PUNCTUATION_RULE: JsonObject = {
    "id": "CRASPELL_PUNCTUATION_RULE",
    "description": "标点符号",
    "issueType": "typographical",
    "category": {"id": "PUNCTUATION", "name": "标点符号"},
}
_SPELLING_IDS = (_SPELLING_RULE["id"], _SPELLING_RULE["category"]["id"], "CRASPELL")
_PUNCTUATION_IDS = (_PUNCTUATION_RULE["id"], _PUNCTUATION_RULE["category"]["id"])
_SOFTWARE = {"name": "CRASpell", "version": version("craspell"), "buildDate": "", "apiVersion": 1, "status": ""}
_SUBSTITUTION_MESSAGE = "“{original}”可能是错别字，建议改为“{replacement}”。"
_MESSAGES = {
    "missing": "这里可能漏了“{replacement}”。",
    "extra": "“{original}”可能是多余的，建议删除。",
    "order": "“{original}”可能顺序颠倒，建议改为“{replacement}”。",
}
_CONTEXT_RADIUS, _SENTENCE_RADIUS = 40, 400
_SENTENCE = re.compile(r"[^。！？!?\r\n]*[。！？!?]?")
_FORM_SCHEMA = CheckParameters.model_json_schema()


@router.get("/languages")
async def list_languages() -> list[dict[str, str]]:
    return _LANGUAGES


@router.get("/check", include_in_schema=False)
@router.post(
    "/check",
    responses=LIMIT_RESPONSES,
    openapi_extra={"requestBody": {"content": {"application/x-www-form-urlencoded": {"schema": _FORM_SCHEMA}}}},
)
async def check_text(request: Request) -> JsonObject:
    """The parameters may also be in the query string, of a POST or a GET request."""
    parameters = await read_parameters(request)
    plain_text = await run_in_threadpool(PlainText, parameters)
    validate_size([plain_text.text])
    scheduler = get_scheduler(request)
    has_spelling = parameters.is_rule_enabled(_SPELLING_IDS, by_default=True)
    has_punctuation = parameters.is_rule_enabled(_PUNCTUATION_IDS, bool(scheduler.default_options.get("punctuation")))

    matches: list[JsonObject] = []
    if has_spelling or has_punctuation:
        prose = await run_in_threadpool(extract_prose, plain_text.text, "text")
        [correction] = await scheduler.submit([prose.text], {"punctuation": has_punctuation}).wait_for_result(request)
        edits = [edit for edit in correction["edits"] if has_spelling or edit["kind"] == "punctuation"]
        matches = await run_in_threadpool(_create_matches, plain_text, prose, edits)

    listed_language = _LANGUAGES[parameters.language.lower() == "zh-tw"]
    language = {"name": listed_language["name"], "code": listed_language["longCode"]}
    return {
        "software": {**_SOFTWARE, "premium": False},
        "warnings": {"incompleteResults": False},
        "language": {**language, "detectedLanguage": {**language, "confidence": 1.0}},
        "matches": matches,
    }


def _create_matches(plain_text: PlainText, prose: Prose, edits: Sequence[Edit]) -> list[JsonObject]:
    source = plain_text.source
    spelling_findings: list[Finding] = []
    spans: list[WordSpan] = []
    candidates: dict[Splice, list[Finding]] = {}
    for plain_text_finding in prose.locate_edits(edits):
        for finding in plain_text.map_to_source([plain_text_finding]):
            mapped_candidates = plain_text.map_to_source(list_candidates(prose, plain_text_finding))
            candidates[finding.splice] = list(filter(has_fix, mapped_candidates))
            if finding.edit["kind"] == "punctuation":
                spans.append(WordSpan(finding.splice.start, finding.splice.end, [finding]))
            else:
                spelling_findings.append(finding)
    spans += group_by_word(source, spelling_findings)
    offsets = Utf16Offsets(source)
    return [
        _create_match(source, offsets, span, candidates[span.findings[0].splice])
        for span in sorted(spans, key=lambda span: span.start)
    ]


def _create_match(source: str, offsets: Utf16Offsets, span: WordSpan, candidates: Sequence[Finding]) -> JsonObject:
    """`candidates` are those of the first finding in `span`. The other findings always get their best replacement."""
    start, end, findings = span
    rule = _PUNCTUATION_RULE if findings[0].edit["kind"] == "punctuation" else _SPELLING_RULE
    offset, length = offsets.convert(start), offsets.convert(end) - offsets.convert(start)
    context_start = max(start - _CONTEXT_RADIUS, 0)
    return {
        "message": "".join(_format_message(finding.edit) for finding in findings),
        "shortMessage": rule["description"],
        "offset": offset,
        "length": length,
        "replacements": [{"value": _correct_span(source, span, [first, *findings[1:]])} for first in candidates],
        "context": {
            "text": re.sub("[\r\n]", " ", source[context_start : end + _CONTEXT_RADIUS]),
            "offset": offset - offsets.convert(context_start),
            "length": length,
        },
        "sentence": _find_sentence(source, start),
        "type": {"typeName": "UnknownWord" if rule is _SPELLING_RULE else "Other"},
        "rule": rule,
    }


def _correct_span(source: str, span: WordSpan, findings: Sequence[Finding]) -> str:
    splices = (finding.splice for finding in findings)
    relative = (Splice(start - span.start, end - span.start, replacement) for start, end, replacement in splices)
    return apply_splices(source[span.start : span.end], relative)


def _format_message(edit: Edit) -> str:
    return edit.get("message") or _MESSAGES.get(edit["kind"], _SUBSTITUTION_MESSAGE).format_map(edit)


def _find_sentence(source: str, offset: int) -> str:
    sentences = _SENTENCE.finditer(source, max(offset - _SENTENCE_RADIUS, 0), offset + _SENTENCE_RADIUS)
    return next((sentence.group() for sentence in sentences if sentence.end() > offset), "")
