"""How a program reads its arguments, as data, and what follows from that for one command."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import msgspec

from lsp_agent.permissions.shell.words import Word


class Reading(msgspec.Struct):
    """What a command touches. It only reads unless there is an `objection`."""

    objection: str = ""
    contents: list[Word] = []  # files that it reads
    names: list[Word] = []  # paths that it looks at without reading them
    changed: list[Word] = []
    searched: list[Word] = []  # folders whose files it reads
    follows_links: bool = False
    named: tuple[str, ...] = ()  # patterns; if there are any, it follows only links whose names match one
    git_folder: str | None = None
    from_the_top: list[Word] = []  # files that git finds from the top of the repository


class Usage(msgspec.Struct, frozen=True):
    """How a program reads its arguments. Options are listed with spaces between, and any other is a harmless switch."""

    operands: Literal["contents", "names", "text"] = "contents"
    texts: str = ""  # options whose value is not a path
    files: str = ""  # options whose value is a file to read
    unsafe: str = ""  # options that write, run something, or read files that are named elsewhere
    switches: str = ""  # harmless options that would pass for the abbreviation of one above
    script: str | None = None  # the first operand is a pattern or a script, unless one of these options is given
    most: int | None = None  # a further operand would be written to
    recurses: str | None = None  # the options with which it searches folders; empty if it always does
    follows: str | None = ""  # the options with which that search follows symlinks; None if it always does
    unsafe_operand: str | None = None  # a pattern


class Arguments(msgspec.Struct):
    """A command's arguments, split into options and operands."""

    options: list[tuple[str, Word | None]]
    operands: list[Word]
    unsure: bool = False  # an unlisted option may have taken the next one as its value

    def given(self, listed: str) -> str | None:
        """Returns the first option that is one of `listed`, or short for one."""
        return next((name for name, _ in self.options if _is_among(name, listed)), None)

    def values(self, listed: str) -> list[Word]:
        """Returns the values of the options that are among `listed`."""
        return [value for name, value in self.options if value and _is_among(name, listed)]


def split(words: Sequence[Word], usage: Usage) -> Arguments:
    """Splits arguments into options and operands, as getopt does."""
    found, rest = Arguments([], []), iter(words)
    valued = f"{usage.texts} {usage.files}".split()
    found.unsure = any(
        re.fullmatch(r"--[^=]+", first.text) and first.text not in valued and second.text in (*valued, "--")
        for first, second in pairwise(words)
    )
    for word in rest:
        text = word.text
        if text == "--":
            found.operands += rest
        elif text.startswith("--"):
            name, equals, value = text.partition("=")
            if name not in usage.switches.split():
                takes = name in valued or _is_among(name, usage.files)
                found.options.append((name, Word(value) if equals else next(rest, None) if takes else None))
        elif text.startswith("-") and text != "-":
            for index, letter in enumerate(text[1:], 2):
                if f"-{letter}" in valued:
                    found.options.append((f"-{letter}", Word(text[index:]) if text[index:] else next(rest, None)))
                    break
                found.options.append((f"-{letter}", None))
        else:
            found.operands.append(word)
    return found


def read(program: str, words: Sequence[Word], usage: Usage) -> Reading:
    """Works out what a program with this usage touches."""
    arguments, reading = split(words, usage), Reading()
    operands = arguments.operands
    if usage.script is not None and not arguments.given(usage.script):
        operands = operands[1:]
    # Each word by itself, so that none can hide as the value of another.
    alone = (split([word], usage).given(usage.unsafe) for word in words if word.text.startswith("-"))
    if option := next(filter(None, alone), None):
        reading.objection = f"`{program} {option}` can do more than read"
    elif usage.most is not None and len(operands) > usage.most:
        reading.objection = f"`{program}` can change something when it is given `{operands[-1].text}`"
    elif usage.unsafe_operand and any(re.search(usage.unsafe_operand, word.text) for word in arguments.operands):
        reading.objection = f"with these arguments, `{program}` can do more than read files"
    reading.contents = arguments.values(usage.files)
    if usage.operands != "text":
        unlisted = [value for name, value in arguments.options if value and not _is_among(name, usage.texts)]
        (reading.contents if usage.operands == "contents" else reading.names).extend(operands + unlisted)
        reading.names += [] if operands else [Word(".")]
        reading.names += arguments.operands + arguments.values(usage.texts) if arguments.unsure else []
    if usage.recurses == "" or arguments.given(usage.recurses or ""):
        reading.follows_links = usage.follows is None or bool(arguments.given(usage.follows))
        reading.searched = (operands or [Word(".")]) if reading.follows_links or usage.operands == "contents" else []
    return reading


def _is_among(name: str, listed: str) -> bool:
    return any(each == name or (name.startswith("--") and each.startswith(name)) for each in listed.split())
