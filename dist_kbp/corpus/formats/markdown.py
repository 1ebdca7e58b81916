"""Markdown. Its syntax is blanked out, not removed, so an offset in the text is the same offset in the file."""

import io
import re
import tomllib
from contextlib import suppress
from datetime import date
from itertools import accumulate
from typing import IO

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from dist_kbp.annotate.sentences import PADDING
from dist_kbp.corpus.formats.plain import read_text
from dist_kbp.corpus.parts import Part, Records

# Indented lines and blocks of HTML often hold prose. Unjoined, an entity or an escape keeps its spelling.
_PARSER = MarkdownIt().enable("strikethrough").disable(["code", "html_block", "text_join"])
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(\S.*?\n)(?:\1|\.\.\.)[ \t]*(?=[\r\n]|\Z)", re.DOTALL)
_UNQUOTED_COLON = re.compile(r"^([\w-]+: +)(?=\w[^#\n]*: )([^\r\n]*)", re.MULTILINE)
_LINK_TARGET = re.compile(r"[*_~`]*\]\((?:[^()]|\([^()]*\))*\)")


def read_markdown(file: IO[bytes], part: Part) -> Records:
    for line, record in read_text(file, part):
        yield line, record | _fields(record["text"]) if isinstance(record, dict) else record


def _fields(raw: str) -> dict[str, str]:
    fields = {}
    if front := _FRONT_MATTER.match(raw):
        with suppress(yaml.YAMLError, tomllib.TOMLDecodeError):
            if isinstance(given := (_load_yaml if front[1] == "---" else tomllib.loads)(front[2]), dict):
                wanted = ((key, value) for key, value in given.items() if key.casefold() in ("date", "title"))
                fields = {key: str(value) for key, value in wanted if isinstance(value, str | date)}
                raw = "\n" * front.end() + raw[front.end() :]
    return fields | {"text": _blanked(raw.replace("\0", "\ufffd"))}


def _load_yaml(text: str) -> object:
    """People leave a value such as "Profile: Ona Brel" unquoted, which YAML refuses."""
    return yaml.load(_UNQUOTED_COLON.sub(r"\1>-\n  \2", text), yaml.BaseLoader)


def _blanked(raw: str) -> str:
    """The parser tells only on which lines a block lies, so its words are looked for there, in order."""
    starts = [0, *accumulate(map(len, io.StringIO(raw, newline="")))]
    text = io.StringIO(newline="")
    for block in _PARSER.parse(raw):
        if not block.map or block.type not in ("inline", "fence"):
            continue
        at, end, blank = starts[block.map[0] + (block.type == "fence")], starts[block.map[1]], "\n"
        for token in block.children or [block]:
            if token.type == "link_close" and (target := _LINK_TARGET.match(raw, at, end)):
                at = target.end()
            for spelling, words in _pieces(token):
                if (found := raw.find(spelling, at, end)) >= 0:
                    text.write(blank * (found - text.tell()) + words.ljust(len(spelling), PADDING))
                    at, blank = text.tell(), " "
    return text.getvalue().ljust(len(raw), "\n")


def _pieces(token: Token) -> list[tuple[str, str]]:
    """What a token shows: each piece as the file spells it, and as it reads."""
    if token.type == "text_special":
        return [(token.markup, token.content)]
    if token.type in ("softbreak", "hardbreak"):
        return [("\n", "\n")]
    if token.type in ("code_inline", "fence"):
        return [(word, word) for word in re.findall(r"\S+|\n", token.content)]
    return [(token.content, token.content)] if token.type == "text" and token.content else []
