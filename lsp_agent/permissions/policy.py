"""The inputs to a permission decision, and the decision itself."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from lsp_agent.settings.schema import Mode

WORK_TREE_READERS = ("diff", "diff-files", "status", "grep")  # git's subcommands
_MOST_REASONS = 4


class Access(msgspec.Struct, frozen=True):
    """A path that a call reads, or edits in the draft."""

    spelled: Path
    real: Path  # with symlinks resolved
    edits: bool


class Call(msgspec.Struct, frozen=True):
    """A tool call, described by what it would do."""

    tool: str
    accesses: tuple[Access, ...] = ()
    acts: bool = False  # it changes something that is not the draft
    subject: str = ""  # what a rule's pattern is matched against, where there is no command or path
    command: str | None = None  # a command line, or input to a program that is judged as one
    cwd: Path | None = None  # where the command runs; by default the first root
    opaque: bool = False  # it runs code that nothing here can judge or confine, so the jail refuses it
    always_asks: bool = False
    reaches: str = ""  # the HOST or HOST:PORT that it sends a request to
    drafted_links: tuple[Path, ...] = ()  # where the symlinks lead that a command sees, but the disk does not have


class Policy(msgspec.Struct, frozen=True):
    """The mode, roots and rules that calls are judged by."""

    mode: Mode
    roots: tuple[Path, ...]
    overflow: Path  # where long results are put for the model to read
    own_folders: tuple[Path, ...]  # the user's settings and our state, which may lie inside a root
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    jail: bool = False
    sandbox: bool = False
    sandbox_network: bool = False
    trusted: bool = False


class Insertions(msgspec.Struct, frozen=True):
    """Where words can be added to a command, as offsets in the UTF-8 bytes of its line."""

    after_program: int
    after_subcommand: int
    after_options: int
    after_operands: int


class Search(msgspec.Struct, frozen=True):
    """A command that reads files which it does not name, so that it may have to be told to skip some."""

    program: Literal["grep", "rg", "git"]
    folders: tuple[Path, ...]  # what grep or rg searches, or where git runs
    insertions: Insertions | None  # None for a git command that no added word would hold back
    named: tuple[Path, ...] = ()  # the files that it does name, which the decision covers
    operands: tuple[str, ...] = ()
    subcommand: str = ""
    prints_text: bool = True  # else it only compares the files, as `git status` does


class Decision(msgspec.Struct, frozen=True):
    """Whether a call may run, and what is known about it."""

    outcome: Literal["allow", "ask", "deny"]
    reason: str = ""
    rules: tuple[str, ...] = ()  # for a question: the rules that would allow this call from now on, if any can
    read_only: bool = False  # it is known to change nothing
    # For a question: confining the call answers it. It is false for a command that names a secret file, a protected
    # one or a path outside the roots, that an `ask` rule covers, or that must change real state.
    confinable: bool = False
    changes_real_state: bool = False  # a command that is useless in a shadow: a commit, an install, docker
    searches: tuple[Search, ...] = ()  # what `guard_command` must keep away from restricted files


ALLOW = Decision("allow")


def strictest(decisions: Iterable[Decision]) -> Decision:
    """Combines the decisions on the parts of a call. It offers rules only if they would answer every question."""
    found = list(decisions)
    for outcome in ("deny", "ask", "allow"):
        if alike := [decision for decision in found if decision.outcome == outcome]:
            rules = dict.fromkeys(rule for decision in alike for rule in decision.rules)
            return Decision(
                alike[0].outcome,
                _joined_reasons(alike),
                rules=tuple(rules) if all(decision.rules for decision in alike) else (),
                confinable=all(decision.confinable for decision in alike),
                changes_real_state=any(decision.changes_real_state for decision in found),
                searches=tuple(search for decision in found for search in decision.searches),
            )
    return ALLOW


def _joined_reasons(decisions: list[Decision]) -> str:
    reasons = list(dict.fromkeys(decision.reason for decision in decisions if decision.reason))
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"and {len(reasons) - _MOST_REASONS} more"]
    return "; ".join(reasons)
