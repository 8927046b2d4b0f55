"""A project's settings, from the nearest config file and the command line."""

import argparse
import re
import tomllib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from craspell.proofreading.exclusions import CommandLinePatternList, ConfigPatternList, PatternList
from craspell.word_lists import read_confusions, read_terms
from craspell_io.text_files import InputError, decode_text
from modeling_craspell.schema import OPTION_NAMES, CorrectionOptions, validate_options

_CONFIG_NAMES = ("craspell.toml", ".craspell.toml", "pyproject.toml")
_SETTING_NAMES = (*OPTION_NAMES, "column", "comments", "protect", "confusions", "exclude", "baseline")
_TABLE_NAME = re.compile(rb"""tool["']?\s*\.\s*["']?craspell""")


class PipelineOptions(CorrectionOptions):
    protect: list[str]
    confusions: dict[str, str]


@dataclass(frozen=True, eq=False)
class Settings:
    """All paths are resolved. `encoding` is that of the word lists."""

    config: Path | None = None
    options: CorrectionOptions = field(default_factory=CorrectionOptions)
    column: str | None = None
    comments: bool = False
    protect: tuple[Path, ...] = ()
    confusions: tuple[Path, ...] = ()
    encoding: str | None = None
    exclude: tuple[PatternList, ...] = ()
    baseline: Path | None = None

    @cached_property
    def pipeline_options(self) -> PipelineOptions:
        """The options that are set, and the content of the word lists. A later list overrides an earlier one."""
        terms = [term for path in self.protect for term in read_terms(path, self.encoding)]
        fixes = dict(pair for path in self.confusions for pair in read_confusions(path, self.encoding).items())
        return {**self.options, "protect": terms, "confusions": fixes}

    def is_excluded(self, resolved_path: Path, is_directory: bool = False) -> bool:
        """Return whether the path matches `exclude`, or is a settings file, whose misspellings are intentional."""
        return resolved_path in (self.config, self.baseline, *self.protect, *self.confusions) or any(
            patterns.is_excluded(resolved_path, is_directory) for patterns in self.exclude
        )


class SettingsFinder:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self._flags = vars(arguments)
        self._settings_by_directory: dict[Path, Settings] = {}
        self._explicit_settings = None
        if config := self._flags.get("config"):
            self._explicit_settings = self._apply_flags(_read_config(config.resolve()) or Settings())

    def __call__(self, directory: Path = Path()) -> Settings:
        """Return the settings of the nearest config file in or above `directory`, overridden by the flags."""
        if self._explicit_settings:
            return self._explicit_settings
        directory = directory.resolve()
        if directory not in self._settings_by_directory:
            paths = (directory / name for name in _CONFIG_NAMES)
            settings = next(filter(None, (_read_config(path) for path in paths if path.is_file())), None)
            is_inherited = settings is None and directory.parent != directory
            settings = self(directory.parent) if is_inherited else self._apply_flags(settings or Settings())
            self._settings_by_directory[directory] = settings
        return self._settings_by_directory[directory]

    def _apply_flags(self, settings: Settings) -> Settings:
        flags = {name: value for name, value in self._flags.items() if value is not None}
        settings = replace(
            settings,
            options=settings.options | validate_options(flags),
            column=flags.get("column", settings.column),
            comments=flags.get("comments", settings.comments),
            protect=(*settings.protect, *(path.resolve() for path in flags.get("protect", ()))),
            confusions=(*settings.confusions, *(path.resolve() for path in flags.get("confusions", ()))),
            encoding=flags.get("encoding"),
            exclude=(*settings.exclude, CommandLinePatternList(flags.get("exclude", ()))),
            baseline=flags["baseline"].resolve() if "baseline" in flags else settings.baseline,
        )
        settings.pipeline_options  # noqa: B018 - an invalid word list fails now, before the model is loaded
        return settings


def _read_config(path: Path) -> Settings | None:
    """Return `None` if the file configures only other tools."""
    data = path.read_bytes()
    is_shared = path.name == "pyproject.toml"
    try:
        table = tomllib.loads(decode_text(data, str(path)).text)
    except (tomllib.TOMLDecodeError, InputError) as error:
        if is_shared and not _TABLE_NAME.search(data):  # such as a project template or a test fixture
            return None
        cause = "cannot be decoded; save it as UTF-8" if isinstance(error, InputError) else error
        raise InputError(f"{path}: {cause}") from error
    if is_shared or "tool" in table:
        if not (isinstance(tools := table.get("tool"), dict) and "craspell" in tools):
            return None
        table = tools["craspell"]
    try:
        return _parse_settings(table, path)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def _parse_settings(table: object, path: Path) -> Settings:
    if not isinstance(table, dict):
        raise ValueError(f"`tool.craspell` must be a table, but got {table!r}")
    if unknown_names := sorted(set(table) - set(_SETTING_NAMES)):
        raise ValueError(f"has no setting `{unknown_names[0]}`; the settings are {', '.join(_SETTING_NAMES)}")

    def get_strings(name: str) -> list[str]:
        values = table.get(name, [])
        values = values if isinstance(values, list) else [values]
        if not all(isinstance(value, str) for value in values):
            raise ValueError(f"`{name}` must be a string or a list of strings, but got {table[name]!r}")
        return values

    def get_files(name: str) -> tuple[Path, ...]:
        files = tuple((path.parent / value).resolve() for value in get_strings(name))
        if missing_files := [file for file in files if not file.is_file()]:
            raise ValueError(f"`{name}` must name files, but there is no file {missing_files[0]}")
        return files

    for name, types, description in (
        ("column", (str, int), "a name or a number"),
        ("comments", (bool,), "true or false"),
        ("baseline", (str,), "a path"),
    ):
        if name in table and type(table[name]) not in types:
            raise ValueError(f"`{name}` must be {description}, but got {table[name]!r}")
    return Settings(
        config=path,
        options=validate_options(table),
        column=str(table["column"]) if "column" in table else None,
        comments=table.get("comments", False),
        protect=get_files("protect"),
        confusions=get_files("confusions"),
        exclude=(ConfigPatternList(path.parent, get_strings("exclude")),),
        baseline=(path.parent / table["baseline"]).resolve() if "baseline" in table else None,
    )
