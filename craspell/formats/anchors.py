"""Updates the links of a Markdown file whose target heading is corrected."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote, unquote

from craspell.formats.prose import Splice
from craspell.formats.spans import Span

_LINK = re.compile(
    r"""(?:\]\(\s*<?|\]:\s*<?|\bhref=["']?)(?P<path>[^\s#<>()\[\]"']*+)#(?P<fragment>(?:[^\s<>()"']|\([^\s()]*\))++)"""
    r"|\[\[#(?P<title>[^\[\]|]+)"
)
_VUEPRESS_SEPARATORS = re.compile(r"""[\s~`!@#$%^&*()\-_+=\[\]{}|\\;:"'“”‘’<>,.?/]+""")


def _create_github_slug(title: str) -> str:
    return re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")


def _create_pandoc_slug(title: str) -> str:
    return re.sub(r"^[\W\d_]+", "", "-".join(re.sub(r"[^\w\s.-]", "", title.lower()).split()))


def _create_mkdocs_slug(title: str) -> str:
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", title).strip().lower())


def _create_vuepress_slug(title: str) -> str:
    return re.sub(r"^(?=\d)", "_", _VUEPRESS_SEPARATORS.sub("-", title).strip("-").lower())


_SLUG_FUNCTIONS: tuple[Callable[[str], str], ...] = (
    _create_github_slug,
    _create_mkdocs_slug,
    _create_pandoc_slug,
    _create_vuepress_slug,
    lambda title: _create_vuepress_slug(unicodedata.normalize("NFKD", title)),  # VitePress
    lambda title: title.replace(" ", "-"),  # Jupyter
)


def _create_slugs(titles: list[str], create_slug: Callable[[str], str]) -> Iterator[str]:
    counts = Counter[str]()
    for slug in map(create_slug, titles):
        yield f"{slug}-{counts[slug]}" if counts[slug] else slug
        counts[slug] += 1


def map_anchors(old_titles: list[str], new_titles: list[str]) -> dict[str, str]:
    """Return the new anchor of each old one. The renderer is unknown, so every common slug style is included."""
    anchors: dict[str, str] = {}
    for create_slug in _SLUG_FUNCTIONS:
        for old, new in zip(
            _create_slugs(old_titles, create_slug), _create_slugs(new_titles, create_slug), strict=False
        ):
            anchors.setdefault(old, new)
    return anchors | {f"[[{old}": new for old, new in zip(old_titles, new_titles, strict=False)}


def update_links(source: str, link_spans: Iterable[Span], anchors: dict[str, str], file_name: str) -> Iterator[Splice]:
    """Yield a splice for each link in `link_spans` that points into this file at an anchor that changed."""
    for span in link_spans:
        for link in _LINK.finditer(source, *span):
            if title := link["title"]:
                if (new := anchors.get(f"[[{title}", title)) != title:
                    yield Splice(*link.span("title"), new)
            elif unquote(link["path"]).removeprefix("./") in ("", file_name):
                old = unquote(link["fragment"])
                new = anchors.get(old) or anchors.get(old.lower(), old)
                if new not in (old, old.lower()):
                    is_encoded = old != link["fragment"] or re.search(r"""[\s<>()"'|\\]""", new)
                    yield Splice(*link.span("fragment"), quote(new) if is_encoded else new)
