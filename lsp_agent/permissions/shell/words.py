"""A shell word, expanded as far as that is possible without running anything."""

import glob
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice

import msgspec
from msgspec.structs import replace

_MOST_WORDS = 2_000
# Quoted characters that bash would otherwise expand are kept as private-use ones until it has had its turn.
_SPECIAL = "*?[]{},~"
_STAND_INS = "".join(chr(0x10FF00 + number) for number in range(len(_SPECIAL)))
_QUOTE, _UNQUOTE = str.maketrans(_SPECIAL, _STAND_INS), str.maketrans(_STAND_INS, _SPECIAL)
_EXPANSIONS = r"""
    | (?P<substitution>\0) | \$(?P<name>[A-Za-z_]\w*|[\d?$\#!@*-]) | \$\{(?P<braced>\w+)\}
    | \$\{(?P<altered>\#\w+ | \w+(?::?[-+?]|[\#%/^,])[^${}`'"\\\0()]*)\} | (?P<sum>\$\(\([\d\s+*/%-]*\)\))
    | (?P<dollar>\$(?![({\['"\0\\])) """
_BARE = re.compile(
    r"""(?P<plain>[^\s'"\\$`\0;&|<>()]+) | '(?P<single>[^']*)' | \\(?P<escaped>.) | (?P<quote>")
    | \$'(?P<ansi>(?:[^'\\]|\\.)*)' """
    + _EXPANSIONS,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_QUOTED = re.compile(
    r"""(?P<single>[^"\\$`\0]+ | \\(?![$`"\\\n]) | \$(?=["'])) | \\(?P<escaped>.) | (?P<quote>") """ + _EXPANSIONS,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_BRACES = re.compile(r"\{(?:([^{},]*,[^{}]*)|(0|[1-9]\d{0,8})\.\.(0|[1-9]\d{0,8}))\}")


class NotUnderstood(Exception):
    """The text uses syntax that is not followed here."""


class Word(msgspec.Struct, frozen=True):
    """One argument of a command."""

    text: str  # where it is not `known`, a guess that is good only for refusing
    source: str = ""
    known: bool = True
    pattern: str | None = None  # for file names, if it has wildcards
    splits: bool = False  # it may become several words, or none
    end: int | None = None  # its offset in the line's UTF-8, if it stands there itself

    def __str__(self) -> str:
        if not self.known:
            return self.source or self.text
        if self.pattern:
            return self.text if "{" in self.source else self.source
        return shlex.quote(self.text)


def expand(source: str, template: str, outputs: Sequence[Word], variables: Mapping[str, Word]) -> list[Word]:
    """Expands quotes, variables and braces. `template` is `source` with a NUL for each of the `outputs`."""
    text, known, splits, quoted, position, remaining = "", True, False, False, 0, iter(outputs)
    while position < len(template):
        if not (token := (_QUOTED if quoted else _BARE).match(template, position)):
            raise NotUnderstood(source)
        position, kind = token.end(), token.lastgroup or ""
        value = token[kind]
        if kind == "quote":
            quoted = not quoted
        elif kind in ("plain", "dollar"):
            text += value
        elif kind in ("single", "escaped"):
            text += "" if token[0] == "\\\n" else value.translate(_QUOTE)
        elif kind == "ansi":
            text += value.replace("\\t", "\t").replace("\\n", "\n").replace("\\r", "\r").translate(_QUOTE)
            known = known and not re.search(r"\\[^tnr]", value)
        else:
            result = next(remaining) if kind == "substitution" else _variable(kind, value, token[0], variables)
            loose = not quoted and not (result.known and re.fullmatch(r"[^\s*?\[]+", result.text))
            text += result.text.translate(_QUOTE)
            known, splits = known and result.known and not loose, splits or loose or value == "@"
    if quoted:
        raise NotUnderstood(source)
    choices = list(islice(_braces(text), _MOST_WORDS + 1))
    # Bash expands braces first, so they can put together a variable's name or an expansion.
    if len(choices) > _MOST_WORDS or (choices != [text] and re.search(r"\$(?:[,}]|\w+[{,}])", template)):
        raise NotUnderstood(source)
    known = known and (len(choices) == 1 or all(choices))  # bash drops an empty choice, unless it has quotes
    return [_word(choice, source, known, splits, variables["HOME"]) for choice in choices]


def with_file_names(words: Sequence[Word], cwd: str | None) -> list[Word]:
    """Expands wildcards. A file that is named like an option becomes one, as it does in bash."""
    expanded = []
    for word in words:
        if word.pattern is None or not word.known:
            expanded.append(word)
        elif cwd is None or _differs_from_bash(word.pattern):
            expanded.append(replace(word, known=False, splits=True))
        else:
            names = sorted(islice(glob.iglob(word.pattern, root_dir=cwd), _MOST_WORDS + 1))
            too_many = len(names) > _MOST_WORDS
            expanded += [replace(word, known=False, splits=True)] if too_many else list(map(Word, names)) or [word]
    return expanded


def _variable(kind: str, value: str, source: str, variables: Mapping[str, Word]) -> Word:
    name = re.split(r"\W", value)[0]
    guess = variables[name].text if name in variables else os.environ.get(name, source)
    return variables[name] if kind in ("name", "braced") and name in variables else Word(guess, known=False)


def _braces(text: str) -> Iterator[str]:
    if not (found := _BRACES.search(text)):
        yield text
        return
    if found[1]:
        choices: Iterable[str] = found[1].split(",")
    else:
        first, last = int(found[2]), int(found[3])
        choices = map(str, range(first, last + 1) if first <= last else range(first, last - 1, -1))
    for choice in choices:
        yield from _braces(text[: found.start()] + choice + text[found.end() :])


def _word(text: str, source: str, known: bool, splits: bool, home: Word) -> Word:
    if text.startswith("~"):
        user, slash, rest = text.partition("/")
        folder = home.text if user == "~" else os.path.expanduser(user)
        text, known = folder.translate(_QUOTE) + slash + rest, known and home.known and source.partition("/")[0] == "~"
    if re.match(r"\w+=(?:.*:)?~", text):
        known = False
    braced = text.partition("{")[2].rpartition("}")[0]
    if "," in braced or ".." in braced:  # braces of a kind that is not expanded here
        known, splits = False, True
    pattern = None
    if "*" in text or "?" in text or "]" in text.partition("[")[2]:
        pattern = "".join(glob.escape(each.translate(_UNQUOTE)) if each in _STAND_INS else each for each in text)
    return Word(text.translate(_UNQUOTE), source, known, pattern, splits)


def _differs_from_bash(pattern: str) -> bool:
    """Whether Python would expand a pattern differently from bash.

    Python knows no `[^a]` or `[[:alpha:]]`, and before bash 5.2 `.*` matches the parent folder.
    """
    parents = (part.startswith(".") and part != ".." and fnmatchcase("..", part) for part in pattern.split("/")[:-1])
    return bool(re.search(r"\[[\^:=.]", pattern)) or any(parents)
