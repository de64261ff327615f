"""The code actions on offer. Editors ask at every cursor move, so nothing here checks or calls a model."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from lsprotocol import types as lsp

from lsp_agent.server.buffers.notebooks import Document
from lsp_agent.server.client import rows_of
from lsp_agent.server.components import Components
from lsp_agent.server.handlers.chat_file import SUFFIX, unsent
from lsp_agent.server.review.hunks import SOURCE, whole_proposal_commands
from lsp_agent.service.code import ai_comment, language_of, title_of
from lsp_agent.text.paths import is_inside
from lsp_agent.workspace.workspace import repository_of

QUICK_FIX, REWRITE, OTHER = "quickfix", "refactor.rewrite", "refactor"
Offer = tuple[str, lsp.Command]

_ON_CODE = (
    ("Explain this code", "explain", OTHER),
    ("Refactor this code", "refactor", REWRITE),
    ("Document this code", "document", REWRITE),
    ("Write tests for this code", "tests", OTHER),
)
_MOST_SCANNED = 500


class Actions:
    """Works out which code actions apply at a place."""

    def __init__(self, components: Components) -> None:
        self._client, self._documents, self._folders = components.client, components.documents, components.folders
        self._presenter, self._components = components.presenter, components

    def offer(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        """Handles `textDocument/codeAction`."""
        path = self._documents.path_of(params.text_document.uri)
        if path is None:
            return []
        special = self._folders.is_ours(path) or path.name.endswith(SUFFIX)
        document = None if special else self._documents.get(params.text_document.uri)
        offers = [
            *(self._fixes(params, path) if document else ()),
            *self._answers(path),
            *self._for_file(params.text_document.uri, path),
            *self._reviews(path, rows_of(params.range)),
            *(self._on_code(params, document) if document else ()),
            *self._controls(path),
        ]
        only = params.context.only
        return [
            lsp.CodeAction(command.title, kind, command=command)
            for kind, command in offers
            if not only or any(f"{kind}.".startswith(f"{wanted}.") or not wanted for wanted in only)
        ]

    def _fixes(self, params: lsp.CodeActionParams, path: Path) -> Iterator[Offer]:
        theirs = [item for item in params.context.diagnostics if item.source != SOURCE]
        for item in sorted(theirs, key=lambda item: item.severity or 1):
            message = item.message if isinstance(item.message, str) else item.message.value
            yield QUICK_FIX, _run(f"Fix: {title_of(message)}", "fix", params, item.range, prompt=message)
        if not theirs and self._client.can.omits_diagnostics and language_of(path):
            yield QUICK_FIX, _run("Fix the errors here", "fix", params, params.range)
        if any((item.severity or 1) <= lsp.DiagnosticSeverity.Warning for item in theirs) and language_of(path):
            yield QUICK_FIX, _run("Fix all errors in this file", "fixAll", params, params.range)
        if changes := self._components.unfinished.at(path, rows_of(params.range)):
            names = ", ".join(change.name for change in changes[:3])
            yield QUICK_FIX, _run(f"Finish my change to {names}", "finish", params, params.range)

    def _for_file(self, uri: str, path: Path) -> Iterator[Offer]:
        if path.name.endswith(SUFFIX):
            if unsent(self._documents.buffers.get(path, ""))[0]:
                # Editors list quick fixes first, and "Accept all" must not be where "Send" is expected.
                yield QUICK_FIX, lsp.Command("Send", "lspAgent.sendChat", arguments=[{"uri": uri}])
        elif path.suffix in (".patch", ".diff") and not self._folders.is_ours(path):
            yield OTHER, lsp.Command("Load this patch as a proposal", "lspAgent.loadPatch", arguments=[{"uri": uri}])

    def _answers(self, path: Path) -> Iterator[Offer]:
        for id, title, answer in self._components.questions.choices(path):
            argument = {"question": id, "answer": msgspec.to_builtins(answer)}
            yield QUICK_FIX, lsp.Command(title, "lspAgent.answer", arguments=[argument])

    def _reviews(self, path: Path, rows: range) -> Iterator[Offer]:
        here = [h for h in self._presenter.hunks_in(path) if h.rows.start < rows.stop and rows.start < h.rows.stop]
        here = [] if path in self._documents.notebooks else here  # a cell's rows are not the file's
        previewed, hunk_id = self._components.previews.hunk_at(path, rows.start) or (None, None)
        # A proposal that a question is about is busy until that is answered.
        busy = {
            asked.question.proposal.id for asked in self._components.questions.open.values() if asked.question.proposal
        }
        pending = [(service, proposal) for service, proposal in self._presenter.pending if proposal.id not in busy]
        for _, proposal in pending:
            if proposal.id == previewed:
                named = [Path(name) for name, file in proposal.files.items() if file.only([hunk_id or ""]).hunks]
                here += [h for other in named for h in self._presenter.hunks_in(other) if h.hunk.id == hunk_id]
            for hunk in here:
                if hunk.proposal is proposal:
                    yield from ((QUICK_FIX, command) for command in hunk.commands())
        for service, proposal in pending:
            if service.workspace.root_of(path) or is_inside(path, service.workspace.state):
                yield from (
                    (QUICK_FIX, c) for c in whole_proposal_commands(proposal, self._presenter.verdict(proposal))
                )
                # VS Code's preview starts with nothing ticked, and a plugin has a better diff of its own.
                has_preview = self._client.can.previews_edits and not self._client.can.plugin
                if has_preview and all(Path(n) in self._documents.buffers for n in proposal.files):
                    argument = {"proposal": proposal.id, "preview": True}
                    title = f"Accept in the editor's preview: {proposal.title}"
                    yield QUICK_FIX, lsp.Command(title, "lspAgent.accept", arguments=[argument])

    def _on_code(self, params: lsp.CodeActionParams, document: Document) -> Iterator[Offer]:
        rows = rows_of(params.range)
        lines = document.lines[rows.start : min(rows.stop, rows.start + _MOST_SCANNED)]
        if comment := next(filter(None, map(ai_comment, lines)), None):
            yield REWRITE, _run(f"Do: {title_of(comment.instruction)}", "comment", params, params.range)
        if any(map(str.strip, lines)):
            yield from ((kind, _run(title, action, params, params.range)) for title, action, kind in _ON_CODE)
            # While a task edits in a thread, each look at the disk waits for that thread.
            assist = self._folders.service_for(document.path).assist
            for name, title in assist.skill_actions(look_again=not self._components.tasks.running).items():
                yield OTHER, _run(title, "skill", params, params.range, prompt=name)
            if repository_of(document.path.parent):
                yield OTHER, lsp.Command("Check my changes", "lspAgent.check", arguments=[{"uri": document.uri}])
            if not self._client.can.plugin:
                yield OTHER, lsp.Command("Open a chat", "lspAgent.openChat", arguments=[{"uri": document.uri}])

    def _controls(self, path: Path) -> Iterator[Offer]:
        if self._components.tasks.running:
            yield OTHER, lsp.Command("Cancel the agent's work", "lspAgent.cancel")
            yield OTHER, lsp.Command("Send the agent's command to the background", "lspAgent.background")
        if self._folders.service_for(path).review.can_undo():
            yield OTHER, lsp.Command("Undo the agent's last change", "lspAgent.undo")


def _run(title: str, action: str, params: lsp.CodeActionParams, span: lsp.Range, **more: str) -> lsp.Command:
    argument = {"action": action, "uri": params.text_document.uri, "range": span, **more}
    return lsp.Command(title, "lspAgent.run", arguments=[argument])
