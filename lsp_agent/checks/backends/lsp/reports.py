"""The ways of getting diagnostics out of a server. A file that it would not answer for is left out of the result."""

import asyncio
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec

from lsp_agent.checks.backends.lsp import messages
from lsp_agent.checks.backends.lsp.connection import Declined, Json
from lsp_agent.checks.backends.lsp.messages import is_error
from lsp_agent.checks.backends.lsp.server import LanguageServer
from lsp_agent.checks.python.notebooks import file_of, is_notebook
from lsp_agent.errors import Refusal
from lsp_agent.text.lines import split_lines
from lsp_agent.text.notebook import cells, insert_cell

Reports = dict[Path, list[Json]]
_AT_ONCE = 16


async def of_project(server: LanguageServer, texts: Mapping[Path, str], files: Collection[Path]) -> Reports:
    """Returns the diagnostics of all `files`, with `texts` in place of what is on disk."""
    if server.spec.diagnostics != "workspace":
        return await of_files(server, texts, files)
    await server.show(texts)
    known = [{"uri": uri, "value": result_id} for uri, (result_id, _, _) in server.reports.items()]
    # ty holds its reply until it has something new to say. A result that it never gave is something to correct.
    known.append({"uri": (server.launch.folder / ".lsp-agent-probe.py").as_uri(), "value": "0"})
    reply = await server.connection.request("workspace/diagnostic", {"previousResultIds": known})
    for report in msgspec.convert(reply, messages.WorkspaceReport).items:
        if report.kind == "full":
            server.reports.pop(report.uri, None)
            if report.items and (path := file_of(report.uri)):
                server.reports[report.uri] = report.result_id or "", path, messages.diagnostics(report.items)
    found = {
        path: server.restored(items, path) if is_notebook(path) else items for _, path, items in server.reports.values()
    }
    # It leaves out of that report the files that an ignore rule matches, even if they are open.
    ignored = [path for path in server.always_open if path.suffix == ".py" and path in files and server.is_open(path)]
    found |= {path: await _pull(server, path) for path in ignored}
    refused = {path for path in (*server.always_open, *texts) if not server.is_open(path)}
    return {path: found.get(path, []) for path in files if path not in refused}


async def of_files(server: LanguageServer, texts: Mapping[Path, str], files: Collection[Path]) -> Reports:
    """Returns the diagnostics of `files`, asking for each in turn."""
    await server.ready()
    if not (server.pulls or server.spec.diagnostics == "tsserver"):
        # Nothing says when a dependent that is already open has been looked at again, so each is opened anew.
        await server.close_all()
        await server.show(texts, files)
        while not server.pulls and any(server.is_open(path) and path not in server.pushed for path in files):
            await server.next_message()
        if not server.pulls:  # which it may have offered meanwhile
            await server.quiet()
            return {path: server.pushed[path] for path in files if path in server.pushed}
    await server.show(texts, files if server.spec.needs_open_files else ())
    reports: Reports = {}
    todo = iter(files)

    async def work() -> None:
        for path in todo:
            try:
                reports[path] = await _pull(server, path)
            except Declined:
                continue

    for outcome in await asyncio.gather(*(work() for _ in range(_AT_ONCE)), return_exceptions=True):
        if outcome:
            raise outcome
    return reports


async def overlooked(server: LanguageServer, texts: Mapping[Path, str], files: Collection[Path]) -> list[Path]:
    """Returns the `files` in which the server misses an error that we plant. Its silence about those proves nothing."""
    if not (server.spec.canary and files):
        return []
    planted = {path: _planted(path, texts[path], server.spec.canary) for path in files}
    reports = await of_files(server, {**texts, **planted}, files)
    rows = {path: 0 if is_notebook(path) else len(split_lines(texts[path])) for path in files}
    return [
        path
        for path in files
        if not any(
            item["range"]["end"]["line"] >= rows[path] and is_error(server.spec, item) for item in reports.get(path, ())
        )
    ]


def _planted(path: Path, text: str, canary: str) -> str:
    if not is_notebook(path):
        return f"{text}\n\n{canary}\n"
    try:
        return insert_cell(text, len(cells(text)), "code", canary)
    except Refusal:
        return text


async def _pull(server: LanguageServer, path: Path) -> list[Json]:
    if server.spec.diagnostics != "tsserver":
        report = msgspec.convert(await server.ask("diagnostic", path) or {}, messages.FileReport)
        return messages.diagnostics(report.items or [])
    # typescript-language-server pushes an empty list first and never says when it is done, but tsserver answers.
    found = []
    for request in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
        command = {"command": "typescript.tsserverRequest", "arguments": [request, {"file": path.as_uri()}]}
        reply = await server.connection.request("workspace/executeCommand", command)
        answer = msgspec.convert(reply or {}, messages.TsserverReply)
        if not answer.success:
            raise Declined(f"{server.spec.name} gave no answer")
        found += [error.as_lsp() for error in answer.body]
    return found
