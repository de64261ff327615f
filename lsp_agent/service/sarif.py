"""Findings, and their fixes, as SARIF 2.1.0."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from lsp_agent.fixing.finding import Finding
from lsp_agent.text.lines import well_formed
from lsp_agent.text.positions import text_edit
from lsp_agent.workspace.draft import Draft
from lsp_agent.workspace.workspace import Workspace, repository_of

Json = dict[str, Any]


def sarif(workspace: Workspace, findings: Iterable[Finding]) -> bytes:
    top = repository_of(workspace.root) or workspace.root  # code hosts take paths from there
    results = [_result(finding, top) for finding in findings]
    rules = [{"id": id} for id in sorted({result["ruleId"] for result in results})]
    run = {"tool": {"driver": {"name": "lsp-agent", "rules": rules}}, "columnKind": "unicodeCodePoints"}
    return json.dumps({"version": "2.1.0", "runs": [{**run, "results": results}]}, indent=2).encode() + b"\n"


def _result(finding: Finding, top: Path) -> Json:
    error = finding.error
    place = {"artifactLocation": _artifact(error.path, top), "region": {"startLine": error.row + 1}}
    result = {
        "ruleId": f"{error.source}/{error.code}".removesuffix("/"),
        "level": "error",
        "message": _message(error.message),
        "locations": [{"physicalLocation": place}],
        "properties": {"outcome": finding.outcome},
    }
    return {**result, "fixes": [_fix(finding.fix, finding.outcome, top)]} if finding.fix else result


def _fix(draft: Draft, description: str, top: Path) -> Json:
    changes = []
    for path, file in draft.items():
        replacements = []
        for change in file.changes:
            start, end, text = text_edit(file.lines, change, "utf-32")
            end = end if file.lines else start
            region = {"startLine": start.line + 1, "startColumn": start.character + 1}
            region |= {"endLine": end.line + 1, "endColumn": end.character + 1}
            replacements.append({"deletedRegion": region, "insertedContent": {"text": well_formed(text)}})
        changes.append({"artifactLocation": _artifact(path, top), "replacements": replacements})
    return {"description": _message(description.capitalize()), "artifactChanges": changes}


def _artifact(path: Path, top: Path) -> Json:
    return {"uri": quote(os.fsencode(os.path.relpath(path, top).replace(os.sep, "/")))}


def _message(text: str) -> Json:
    """`[text](target)` is a link in a SARIF message, and `{0}` a placeholder."""
    return {"text": well_formed(text).replace("](", "\\](").replace("{", "{{").replace("}", "}}")}
