"""Fills in the body of a skill or command: its arguments, its variables and its inline commands."""

import re
import shlex
from collections.abc import Awaitable, Callable, Mapping, Sequence

import msgspec

_INLINE_COMMAND = re.compile(r"^```![ \t]*\n(.*?)\n```[ \t]*$|(?<!\S)!`([^`\n]+)`", re.DOTALL | re.MULTILINE)
# Where `$0` and `$1` belong to awk or to a script, and are no arguments of the command.
_OWN_VARIABLES = r"""\bawk\b(?: +-[Fv] ?\S+)* +'[^']*'|\b(?:dirname|basename) "?\$0"""
_PLACEHOLDER = re.compile(_OWN_VARIABLES + r"|(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\d+)\b|\{(\w+)\}|([A-Za-z_]\w*))")
_NAMED_WORD = re.compile(r"""(?<!\S)([A-Z][A-Z\d_]*)=(?:"([^"]*)"|'([^']*)'|(\S*))""")  # as Codex gives them
_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


class InlineCommand(msgspec.Struct, frozen=True):
    """A shell command whose output takes its place."""

    line: str


class Template(msgspec.Struct, frozen=True):
    """A prompt that may need commands to be run before it is whole."""

    pieces: tuple[str | InlineCommand, ...]
    deny: tuple[str, ...] = ()  # the rules that come with it

    def __str__(self) -> str:
        return "".join(piece if isinstance(piece, str) else f"`{piece.line}`" for piece in self.pieces)

    @property
    def has_commands(self) -> bool:
        """Whether any command has to be run."""
        return any(isinstance(piece, InlineCommand) for piece in self.pieces)

    def followed_by(self, text: str) -> "Template":
        """Returns it with more text at its end."""
        return Template((*self.pieces, text), self.deny)

    async def with_outputs(self, run: Callable[[str], Awaitable[str]]) -> str:
        """Returns the text, with what `run` says of each command in its place."""
        return "".join([piece if isinstance(piece, str) else (await run(piece.line)).strip() for piece in self.pieces])


def fill(body: str, arguments: str, names: Sequence[str], variables: Mapping[str, str]) -> Template:
    """Fills in `body`. Arguments that it has no place for are added at its end.

    `$1` is the first argument, unless the body has a `$0`: Claude Code has counted both ways.
    """
    words = ["".join(groups) for groups in _WORD.findall(arguments)]
    named = {found[1]: "".join(found.groups("")[1:]) for found in _NAMED_WORD.finditer(arguments)}
    first = 0 if re.search(r"(?<!\\)\$0(?![\w]|\.\d)", re.sub(_OWN_VARIABLES, "", body)) else 1
    used = False

    def values(found: re.Match[str]) -> list[str] | None:
        """None for what is no placeholder, or has no argument."""
        nonlocal used
        if found[0][0] not in "\\$":
            return None
        _, index, number, braced, bare = found.groups()
        if (name := braced or bare) in variables:
            return [variables[name]]
        if name == "ARGUMENTS":
            used = True
            return words
        if name in named:
            used = True
            return [named[name]]
        position = names.index(name) if name in names else int(index) if index else int(number or -9) - first
        if 0 <= position < len(words):
            used = True
            return [words[position]]
        return [] if name in names else None

    def in_text(found: re.Match[str]) -> str:
        if found[1] and not found[4]:
            return found[0][1:] if found[2] or found[3] or found[5] in ("ARGUMENTS", *names) else found[0]
        if (given := values(found)) is None:
            return found[0]
        return found[1] + (arguments if "ARGUMENTS" in found.groups() else "".join(given))

    def in_command(found: re.Match[str]) -> str:
        if found[1] or (given := values(found)) is None:
            return found[0]
        if quote := _open_quote(found.string[: found.start()]):
            return quote + shlex.quote(" ".join(given)) + quote
        return shlex.join(given)

    pieces: list[str | InlineCommand] = []
    position = 0
    for command in _INLINE_COMMAND.finditer(body):
        pieces.append(_PLACEHOLDER.sub(in_text, body[position : command.start()]))
        pieces.append(InlineCommand(_PLACEHOLDER.sub(in_command, command[1] or command[2] or "")))
        position = command.end()
    pieces.append(_PLACEHOLDER.sub(in_text, body[position:]))
    if arguments and not used:
        pieces.append(f"\n\n{arguments}")
    return Template(tuple(pieces))


def _open_quote(start: str) -> str:
    """The quote that is still open at the end of the start of a command. An argument stays text in either kind."""
    unclosed = re.sub(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(['"]).*""", lambda found: found[1] or "", start, flags=re.S)
    return unclosed[-1] if unclosed.endswith(("'", '"')) else ""
