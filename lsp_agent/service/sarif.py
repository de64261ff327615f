"""Writes a verdict, or the findings of `fix` with their fixes, as SARIF 2.1.0."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lsp_agent.fixing.finding import Finding
from lsp_agent.text.clean import well_formed_data
from lsp_agent.text.positions import text_edit
from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.verdict import Verdict
from lsp_agent.workspace.workspace import Workspace, repository_of

Json = dict[str, Any]
_ADDED = "added by the change"


def sarif_of_verdict(workspace: Workspace, verdict: Verdict) -> bytes:
    """Reports new errors and broken tests as errors, advice as notes, and what went unchecked as notifications."""
    log = _Log(workspace)
    for level, problems in (("error", verdict.added), ("note", verdict.advice)):
        for each in problems:
            place = log.place(workspace.resolve(each.path), each.line, each.column)
            log.add(_rule(each.source, each.code), level, each.message, place, _ADDED)
    for test in verdict.broken_tests:
        place = log.place(workspace.resolve(test.path), test.line, 1) if test.path else log.top()
        log.add("tests/broken", "error", f"{test.id}: {test.message}", place, _ADDED)
    notes = [{"level": "warning", "message": _message(str(gap))} for gap in verdict.gaps if gap.rules_out_clean]
    return log.encoded({"invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}]})


def sarif_of_findings(workspace: Workspace, findings: Iterable[Finding]) -> bytes:
    """Reports each error that `fix` took on, with its fix if it made one."""
    log = _Log(workspace)
    for finding in findings:
        error = finding.error
        place = log.place(error.path, error.row + 1, error.column + 1)
        result = log.add(_rule(error.source, error.code), "error", error.message, place, finding.outcome)
        if finding.fix:
            result["fixes"] = [log.fix(finding.fix, finding.outcome)]
    return log.encoded({})


class _Log:
    def __init__(self, workspace: Workspace) -> None:
        self._top = repository_of(workspace.root) or workspace.root  # code hosts take paths from there
        self._results: list[Json] = []

    def add(self, rule: str, level: str, message: str, place: Json, outcome: str) -> Json:
        result: Json = {"ruleId": rule, "level": level, "message": _message(message)}
        result |= {"locations": [{"physicalLocation": place}], "properties": {"outcome": outcome}}
        self._results.append(result)
        return result

    def place(self, path: Path, line: int, column: int) -> Json:
        return {"artifactLocation": self._artifact(path), "region": {"startLine": line, "startColumn": column}}

    def top(self) -> Json:
        """Stands in for a place that is not known, since code hosts refuse a result without one."""
        return {"artifactLocation": {"uri": "."}}

    def fix(self, draft: Draft, description: str) -> Json:
        changes = []
        for path, file in draft.items():
            replacements = []
            for change in file.changes:
                start, end, text = text_edit(file.lines, change, "utf-16")
                end = end if file.lines else start
                region = {"startLine": start.line + 1, "startColumn": start.character + 1}
                region |= {"endLine": end.line + 1, "endColumn": end.character + 1}
                replacements.append({"deletedRegion": region, "insertedContent": {"text": text}})
            changes.append({"artifactLocation": self._artifact(path), "replacements": replacements})
        return {"description": _message(description.capitalize()), "artifactChanges": changes}

    def encoded(self, more: Json) -> bytes:
        rules = [{"id": id} for id in sorted({result["ruleId"] for result in self._results})]
        run = {"tool": {"driver": {"name": "lsp-agent", "rules": rules}}, "columnKind": "utf16CodeUnits", **more}
        document = {"version": "2.1.0", "runs": [{**run, "results": self._results}]}
        return json.dumps(well_formed_data(document), indent=2).encode() + b"\n"

    def _artifact(self, path: Path) -> Json:
        return {"uri": quote(os.fsencode(os.path.relpath(path, self._top).replace(os.sep, "/")))}


def _rule(source: str, code: str) -> str:
    return f"{source}/{code}" if code else source


def _message(text: str) -> Json:
    """Makes a SARIF message, escaping `[text](target)`, which would be a link, and `{0}`, a placeholder."""
    return {"text": text.replace("](", "\\](").replace("{", "{{").replace("}", "}}")}
