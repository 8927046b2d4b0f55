"""Maps a path to a file type."""

import re
from functools import cache
from pathlib import PurePath

from craspell_io.text_files import is_compressed, strip_compression_suffix

# Pygments lexer aliases, for the names and suffixes to which Pygments maps no lexer, several, or an unsuitable one.
_LANGUAGE_OVERRIDES = {
    ".conf": "ini",
    ".cts": "typescript",
    ".h": "cpp",
    ".m": "objective-c",
    ".mm": "objective-c++",
    ".mts": "typescript",
    ".pl": "perl",
    ".pm": "perl",
    ".r": "r",
    ".sql": "sql",
    ".svelte": "html",
    ".v": "verilog",
    ".vue": "html",
    "cmakelists.txt": "cmake",
    "jenkinsfile": "groovy",
    "requirements.txt": "bash",
    "robots.txt": "bash",
}
_PROSE_LANGUAGES = ("email", "irc", "org", "text", "tid", "todotxt")
_SUFFIXES_BY_TYPE = {
    "text": ".txt .text",
    "markdown": ".md .markdown",
    "mdx": ".mdx",
    "html": ".html .htm .xhtml",
    "latex": ".tex .ltx",
    "rst": ".rst .rest",
    "notebook": ".ipynb",
    "subtitles": ".srt .vtt",
    "csv": ".csv",
    "tsv": ".tsv",
    "jsonl": ".jsonl .ndjson",
    "po": ".po",
    "json": ".json .arb",
    "yaml": ".yaml .yml",
    "properties": ".properties",
    "code": "",
}
_TYPE_BY_SUFFIX = {suffix: name for name, suffixes in _SUFFIXES_BY_TYPE.items() for suffix in suffixes.split()}
_CHINESE_LOCALE = r"zh(?:[-_](?:han[st]|r?(?:cn|tw|hk|mo|sg)|ch[st]))*"
_LOCALE_STEM = re.compile(rf"(?:.*[-_.])?{_CHINESE_LOCALE}", re.IGNORECASE)
_LOCALE_NAME = re.compile(_CHINESE_LOCALE, re.IGNORECASE)
_LOCALE_ROOT = re.compile(r"_?(?:locales?|i18n|l10n|langs?|languages|translations?|intl)", re.IGNORECASE)
_BUNDLE_STEM = re.compile(r"(?:messages?|strings|translations?)", re.IGNORECASE)

FILE_TYPES = tuple(_SUFFIXES_BY_TYPE)
TYPES_WITH_COLUMNS = ("csv", "tsv", "jsonl")


def get_file_type(path: PurePath) -> str:
    """Return one of `FILE_TYPES`: "text" if the suffix is unknown."""
    path = strip_compression_suffix(path)
    return "code" if get_language(path) else _TYPE_BY_SUFFIX.get(path.suffix.lower(), "text")


def get_language(path: PurePath) -> str | None:
    """Return the Pygments lexer alias of a source code file."""
    path = strip_compression_suffix(path)
    name, suffix = path.name.lower(), path.suffix.lower()
    if suffix in _TYPE_BY_SUFFIX:
        return _LANGUAGE_OVERRIDES.get(name)
    return _load_languages().get(path.name) or _load_languages().get(suffix) or _LANGUAGE_OVERRIDES.get(name)


@cache
def _load_languages() -> dict[str, str]:
    """Return the lexer alias of each file name and lowercase suffix. This imports no lexer."""
    from pygments.lexers import get_all_lexers

    return {
        pattern[1:].lower() if pattern[0] == "*" else pattern: aliases[0]
        for _, aliases, patterns, _ in get_all_lexers(plugins=False)
        for pattern in patterns
        if aliases and aliases[0] not in _PROSE_LANGUAGES
    } | _LANGUAGE_OVERRIDES


def has_reader(path: PurePath, comments: bool = False) -> bool:
    """Return whether a directory walk reads `path`. Source code is read only if `comments` is true."""
    file_type = get_file_type(path)
    if is_compressed(path):
        return False
    if file_type == "code":
        return comments
    if file_type in ("json", "yaml", "properties"):
        return _is_locale_file(path)
    return path.suffix.lower() in _TYPE_BY_SUFFIX


def _is_locale_file(path: PurePath) -> bool:
    """A locale tag is not sufficient: `data/train_zh.json` is a data set, and `zh/sidebar.yml` is configuration."""
    has_locale_root = any(map(_LOCALE_ROOT.fullmatch, path.parent.parts[-3:]))
    if any(map(_LOCALE_NAME.fullmatch, path.parent.parts[-2:])):
        return has_locale_root or bool(_BUNDLE_STEM.fullmatch(path.stem))
    if _LOCALE_NAME.fullmatch(path.stem):
        return True
    return bool(_LOCALE_STEM.fullmatch(path.stem)) and (
        has_locale_root or path.suffix.lower() in (".properties", ".arb") or bool(_BUNDLE_STEM.match(path.stem))
    )
