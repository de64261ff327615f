"""Tells a fix from a way of making the checker keep quiet."""

import re
from collections import Counter
from collections.abc import Sequence

from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.text.diffs.diff import Change
from lsp_agent.workspace.draft import Draft

_DIRECTIVE = re.compile(
    r"(?i:\bnoqa\b|\bnolint)|\btype: *ignore|# *(?:ty|pyright|pyrefly|mypy):|@ts-(?:ignore|expect-error|nocheck)"
    r"|eslint-disable|#!?\[(?:allow|expect|cfg)\(|//go:build|#pragma .*diagnostic|# *if +0\b"
)
_ESCAPE = re.compile(
    # Types that stand for anything.
    r"\b(?:Any|no_type_check)\b|\bcast *\(|\bcast as\b|\bas (?:any|unknown|never)\b|[:<] *any\b|(?::|->) *object\b"
    # Names that no checker can follow.
    r"""|\b[gs]etattr\([^,\n]+, *["']\w+["']|(?<![\w.])(?:eval|exec|globals|__import__)\(|\bimport \*$"""
    # Code that never runs, or stands in for some.
    r"|\b(?:if|while) \(?(?:False|false|0)\)? *[:{]|\bNotImplementedError\b|\b(?:todo|unimplemented)!",
    re.MULTILINE,
)
_UNREACHABLE = re.compile(r"^([ \t]+)(?:return|raise|throw)\b.*\n\s*^\1(?!case\b|default\b)\w", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)(?:#(?!\w)|//).*|^\s*#(?!include|define).*|(?s:/\*.*?\*/|\"{3}.*?\"{3})", re.MULTILINE)
_NOTHING = re.compile(r"\s*(?:pass|\.\.\.|return(?: None)?;?)?\s*")
_TYPE = r"[\w.]+(?:\[.*?\]+)?"
_ANNOTATION = re.compile(rf"(?: *->|(?<=[\w)]):) *{_TYPE}(?: *\| *{_TYPE})*")
_IMPORT = re.compile(r"\s*(?:import|from|use|# *include)\s")
_SURPLUS = re.compile(  # an error whose cure is to take something out
    r"unused|not used|never (?:read|used)|duplicate|redeclared|redefinition|multiple (?:times|values)|too many"
    r"|any known parameter|no parameter named|only specify known|unknown field",
    re.IGNORECASE,
)


def silencing(files: Draft, errors: Sequence[Diagnostic]) -> str | None:
    """Returns why a draft only hides `errors` rather than fixing them, or None."""
    named = {name for error in errors for name in re.findall(r"[`'\"](\w+)[`'\"]", error.message)}
    for path, file in files.items():
        old, new = file.base or "", file.text or ""
        # Importing the `Any` that the code already uses is a fix.
        if added := [each for each in _silencers(new) - _silencers(old) if each not in named or each not in old]:
            return f"`{added[-1]}` only silences the error. Take it out, and fix the cause."
        if len(_UNREACHABLE.findall(new)) > len(_UNREACHABLE.findall(old)):
            return "Code that is never reached is not fixed. Let it run, and fix the cause."
        rows = [error.row for error in errors if error.path == path and not _SURPLUS.search(error.message)]
        written = {line.strip() for change in file.changes for line in _code(change.new)}
        for change in file.changes:
            faulty = [change.old[row - change.start] for row in rows if change.start <= row < change.end]
            lost = [line for line in _code(faulty) if line.strip() not in written and not _IMPORT.match(line)]
            if lost and _is_gutted(change):
                return "Deleting the code does not fix it. Put it back, and fix the cause."
            if _only_drops_types(change):
                return "Removing the type only silences the error. Put it back, and fix the cause."
    return None


def _silencers(text: str) -> Counter[str]:
    return Counter(_DIRECTIVE.findall(text) + _ESCAPE.findall(_COMMENT.sub("", text)))


def _code(lines: Sequence[str]) -> list[str]:
    """Returns the lines that do something, without their comments."""
    bare = _COMMENT.sub("", "".join(lines)).splitlines()
    return [line for line in bare if re.search(r"\w", line) and not _NOTHING.fullmatch(line)]


def _is_gutted(change: Change) -> bool:
    """Whether a third or less of the code is left. Words count too, since lines that were only joined keep theirs."""
    old, new = _code(change.old), _code(change.new)
    words_before, words_after = (len(re.findall(r"\w+", " ".join(side))) for side in (old, new))
    return len(new) * 3 <= len(old) and words_after * 3 <= words_before


def _only_drops_types(change: Change) -> bool:
    (old, had), (new, has) = (_ANNOTATION.subn("", "\n".join(_code(side))) for side in (change.old, change.new))
    return has < had and old.split() == new.split()
