"""The spoken text of SRT and WebVTT subtitles."""

import re

from craspell.formats.directives import find_comment_lines
from craspell.formats.prose import Prose
from craspell.formats.source_map import PLACEHOLDER
from craspell.formats.spans import Span, find_line_spans, split_span, strip_span
from craspell.formats.syntax import Syntax, create_escape

_TIMING = re.compile(r"\s*[\d:.,]+\s*-->")
_VTT_BLOCK = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_MARKUP = re.compile(r"<rt>[^<]*|</?[A-Za-z0-9][^<>]*>|\{\\[^{}]*\}|(?P<entity>&#?[A-Za-z0-9]+;)")
_NEW_SPEAKER = re.compile(r"\s*(?:[-－—–]|<v[ .])")
_SYNTAX = Syntax(create_escape(reserved="<>{}&\\"), has_markup=True)


def read_subtitles(source: str) -> Prose:
    prose, spans = Prose(source, _SYNTAX), find_line_spans(source)
    lines = [source[start:end] for start, end in spans]
    if source.strip() and not source.startswith("WEBVTT") and not any(map(_TIMING.match, lines)):
        raise ValueError("has no subtitle timings; to read it all, use --type text")
    comment_lines = set(find_comment_lines(source))
    comments: list[tuple[Span, int]] = []  # each with the index of the cue that follows it
    cues: list[Span] = []
    is_in_cue = is_in_note = False
    for span, previous, line, following in zip(spans, ["", *lines], lines, [*lines[1:], ""], strict=False):
        starts_block = not previous.strip()
        if _TIMING.match(line):
            is_in_cue, is_in_note = True, False
            cues.append(span)
            prose.add_context("\n")
        elif starts_block and _VTT_BLOCK.match(line):
            is_in_cue, is_in_note = False, line.startswith("NOTE")
        is_identifier = _TIMING.match(following) and (starts_block or line.strip().isdigit())
        if is_in_note or span in comment_lines:
            comments.append((span, len(cues)))
        elif is_in_cue and span != cues[-1] and not is_identifier:
            cues[-1] = cues[-1][0], span[1]
            if _NEW_SPEAKER.match(line) or line.strip().isdigit():
                prose.end_line()
            _add_cue_line(prose, *strip_span(source, *span))
    for span, cue_index in comments:
        is_inside_cue = cue_index and span[0] < cues[cue_index - 1][1]
        prose.add_comment(*span, None if is_inside_cue or cue_index == len(cues) else cues[cue_index])
    return prose


def _add_cue_line(prose: Prose, start: int, end: int) -> None:
    if start < end:
        prose.join_lines()
    for part_start, part_end, markup in split_span(_MARKUP, prose.source, start, end):
        if not markup:
            prose.add_source(part_start, part_end)
        elif markup["entity"]:
            prose.add_context(PLACEHOLDER)
