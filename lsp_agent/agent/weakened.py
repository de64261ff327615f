"""Points out tests that a change deletes, skips or weakens, since that also turns a build green."""

import re
from collections.abc import Iterator
from pathlib import Path

from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.view import View

_TEST_FILE = r"(?i:(?:^|[/_.-])(?:tests?|specs?|conftest)(?:[/_.-]|$))|Tests?\.\w+$|\.rs$"
_TEST = (
    r"(?:def|func|fn|void) +((?i:test)\w*)"
    r"""|\b(?:it|test)(?:\.\w+)?\( *["'`](.+?)["'`]"""
    r"|#\[(?:\w+::)?test\]\s*(?:async )?fn (\w+)"
)
_SKIP = (
    r"\b(?:skip|skipif|skipIf|skipUnless|skipTest|xfail|expectedFailure|importorskip|collect_ignore)\b"
    r"|\.Skip(?:f|Now)?\(|\.(?:only|todo)\(|\bx(?:it|describe)\(|#\[ignore|@(?:Disabled|Ignore)"
)
_ASSERTION = (
    r"(?m)^(?![ \t]*(?:#|//)).*"
    r"(?:\bassert|\bexpect\(|\braises\(|\bt\.(?:Error|Fatal)|\brequire\.|\b(?:EXPECT|ASSERT)_).*"
)


def weakened_tests(view: View) -> tuple[str, ...]:
    """Returns a line for each way in which the draft weakens a test file."""
    named = {path: view.workspace.name(path) for path in view.draft}
    tests = view.files(path for path, name in named.items() if re.search(_TEST_FILE, name))
    return tuple(f"{named[path]}: {finding}" for path in tests for finding in _findings(tests, path))


def _findings(tests: Draft, path: Path) -> Iterator[str]:
    old, new = tests[path].base or "", tests[path].text or ""
    if not _holds_tests(path, old):
        return
    names = _names(old)
    missing = names - _names(new)
    if missing:  # they may have moved to another file
        missing -= {name for file in tests.values() for name in _names(file.text or "")}
    if gone := sorted(missing):
        yield f"deletes {', '.join(gone)}"
    if len(re.findall(_SKIP, new)) > len(re.findall(_SKIP, old)):
        yield "skips a test"
    kept = {line.strip() for line in re.findall(_ASSERTION, new)}
    lost = [line.strip() for line in re.findall(_ASSERTION, old) if line.strip() not in kept]
    if lost and new and not gone:
        others = f" and {len(lost) - 1} more" if len(lost) > 1 else ""
        yield f"changes or removes `{lost[0][:100]}`{others}"


def _holds_tests(path: Path, text: str) -> bool:
    return bool(path.stem == "conftest" or re.search(_TEST, text) or re.search(_ASSERTION, text))


def _names(text: str) -> set[str]:
    return {"".join(groups) for groups in re.findall(_TEST, text)}
