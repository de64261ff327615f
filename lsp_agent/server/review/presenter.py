"""Keeps the editor's display of the pending proposals up to date, as they and the text under them change."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from lsprotocol import types as lsp

from lsp_agent.errors import AgentError, explain
from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.client import Client, to_range
from lsp_agent.server.folders import Folders
from lsp_agent.server.review.drawings import FileDrawing, ProposalDrawing, draw_file
from lsp_agent.server.review.hunks import SOURCE, PendingHunk, whole_proposal_commands
from lsp_agent.server.review.late_tests import LateTests
from lsp_agent.server.tasks.questions import Questions
from lsp_agent.service.service import Service
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.verdict import Verdict

_REDRAW_SECONDS = 0.05
_POLL_SECONDS = 2  # for proposals that other processes make or accept
_LONGEST_PAUSE = 30  # seconds


class Presenter:
    """Shows pending hunks as diagnostics, lenses, hovers and drawings, and has stale ones checked again."""

    def __init__(self, client: Client, documents: Documents, folders: Folders, questions: Questions) -> None:
        self._client, self._documents, self._folders, self._questions = client, documents, folders, questions
        self.pending: list[tuple[Service, Proposal]] = []
        self._stale: set[str] = set()
        self._published: dict[Path, tuple[str, list[lsp.Diagnostic]]] = {}
        self._drawings: dict[tuple[str, Path], FileDrawing] = {}
        self._dirty: set[Path] = set()
        self._checking: asyncio.Task[None] | None = None
        self._keystrokes = 0
        self._followed: set[str] = set()  # the proposals that were pending at the last look at the disk
        self._next_look = 0.0
        self._late_tests = LateTests(client, self.refresh)

    async def watch(self) -> None:
        """Polls for proposals and files that other processes have changed, until it is cancelled."""
        complaint = ""
        while True:
            try:
                self.refresh()
                await self._follow_disk()
            except (AgentError, OSError) as error:
                if complaint != (complaint := explain(error)):
                    self._client.tell(complaint, lsp.MessageType.Error)
            await asyncio.sleep(_POLL_SECONDS)

    def refresh(self) -> None:
        """Reads the stored proposals again, and redraws if they have changed."""
        before, self.pending = self.pending, self._folders.pending()
        if before == self.pending:
            return
        self._stale &= {proposal.id for _, proposal in self.pending}
        self._mark_stale(
            [p for service, p in self.pending if (service, p) not in before and service.review.has_moved(p)]
        )
        self._redraw_all(now=True)

    def typed(self, path: Path) -> None:
        """Marks the proposals that a change to a buffer affects as stale."""
        if self._folders.is_ours(path):
            return
        self._folders.service_for(path)
        if affected := [proposal for service, proposal in self.pending if service.review.is_affected(proposal, path)]:
            self._keystrokes += 1
            self._mark_stale(affected)
            self.redraw(path)

    def verdict(self, proposal: Proposal) -> str:
        """Returns a proposal's verdict in words, and says if it is stale."""
        words = str(proposal.verdict or Verdict())
        return f"{words} (stale)" if proposal.id in self._stale else words

    def hunks_in(self, path: Path) -> list[PendingHunk]:
        """Lists the pending hunks of all proposals in one file."""
        return [
            PendingHunk(proposal, self.verdict(proposal), path, file, hunk)
            for service, proposal in self.pending
            if (file := service.review.file(proposal, path))
            for hunk in file.hunks
        ]

    def hover(self, params: lsp.HoverParams) -> lsp.Hover | None:
        """Handles `textDocument/hover`."""
        found = [hunk for hunk in self._hunks_of(params.text_document.uri) if params.position.line in hunk.rows]
        text = "\n\n---\n\n".join(hunk.hover() for hunk in found)
        content = lsp.MarkupContent(lsp.MarkupKind.Markdown, text)
        return lsp.Hover(content, found[0].span(self._client.can.encoding)) if found else None

    def lenses(self, params: lsp.CodeLensParams) -> list[lsp.CodeLens]:
        """Handles `textDocument/codeLens`. A proposal's first hunk also gets the commands for all of it."""
        lenses = []
        introduced = set()
        for hunk in self._hunks_of(params.text_document.uri):
            commands = hunk.commands()
            if hunk.proposal.id not in introduced:
                introduced.add(hunk.proposal.id)
                commands += whole_proposal_commands(hunk.proposal, hunk.verdict)
            lenses += [lsp.CodeLens(to_range((hunk.rows[0], 0), (hunk.rows[0], 0)), command) for command in commands]
        return lenses

    def redraw(self, path: Path) -> None:
        """Redraws a file after a short delay, so that a burst of typing costs one redraw."""
        if not self._dirty:
            asyncio.get_running_loop().call_later(_REDRAW_SECONDS, self._publish)
        self._dirty.add(path)

    def _hunks_of(self, uri: str) -> list[PendingHunk]:
        path = self._documents.path_of(uri)
        return self.hunks_in(path) if path and path not in self._documents.notebooks else []

    def _redraw_all(self, *, now: bool = False) -> None:
        for path in {*self._published, *(Path(name) for _, proposal in self.pending for name in proposal.files)}:
            self.redraw(path)
        if now:
            self._publish()

    def _publish(self) -> None:
        dirty, self._dirty = self._dirty, set()
        for path in dirty:
            items = [hunk.diagnostic(self._client.can.encoding) for hunk in self.hunks_in(path)]
            items += [_warning(a.row, a.question.text) for a in self._questions.open.values() if a.path == path]
            items += [_warning(0, text) for place, text in set(self._client.reminders) if place == path]
            uri = self._documents.uri_of(path)
            earlier_uri, earlier = self._published.pop(path, (uri, []))
            if earlier_uri != uri:
                self._send(earlier_uri, [])
            if items or earlier:
                self._send(uri, items)
            if items:
                self._published[path] = uri, items
        if dirty and self._client.can.plugin:
            self._send_drawings(dirty)
        if dirty and self._client.can.refreshes_lenses:
            self._client.in_background(self._client.request(lsp.WORKSPACE_CODE_LENS_REFRESH, None))

    def _send_drawings(self, dirty: set[Path]) -> None:
        earlier, self._drawings = self._drawings, {}
        proposals = []
        for service, proposal in self.pending:
            for path in map(Path, proposal.files):
                key, document = (proposal.id, path), self._documents.by_path.get(path)
                if path not in dirty and key in earlier:
                    self._drawings[key] = earlier[key]
                elif file := service.review.file(proposal, path):
                    uri, name = self._documents.uri_of(path), service.workspace.name(path)
                    self._drawings[key] = draw_file(uri, name, document.version if document else None, file)
            if files := [drawing for (id, _), drawing in self._drawings.items() if id == proposal.id]:
                verdict, stale = proposal.verdict or Verdict(), proposal.id in self._stale
                proposals.append(ProposalDrawing(proposal.id, proposal.title, str(verdict), stale, verdict, files))
        self._client.notify("lspAgent/proposals", {"proposals": msgspec.to_builtins(proposals)})

    def _send(self, uri: str, items: list[lsp.Diagnostic]) -> None:
        self._client.notify(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, lsp.PublishDiagnosticsParams(uri, items))

    def _mark_stale(self, proposals: list[Proposal]) -> None:
        if newly := {proposal.id for proposal in proposals} - self._stale:
            self._stale |= newly
            self._redraw_all()
        self._follow_tests()
        if self._stale and (self._checking is None or self._checking.done()):
            self._checking = self._client.in_background(self._check_again())

    async def _follow_disk(self) -> None:
        """Marks the proposals that a pull or a checkout bears on. One that is new here may be stale already."""
        if time.monotonic() < self._next_look:
            return
        started, pending = time.monotonic(), self.pending
        changed = {service: await service.review.changed_on_disk() for service in {service for service, _ in pending}}
        stale = []
        for service, proposal in pending:
            if proposal.id in self._followed:
                is_stale = any(service.review.is_affected(proposal, path) for path in changed[service])
            else:
                is_stale = await service.review.is_stale(proposal)
            if is_stale:
                stale.append(proposal.id)
        self._followed = {proposal.id for _, proposal in pending}
        if stale:
            self._mark_stale([proposal for _, proposal in self.pending if proposal.id in stale])
        # In a huge tree it looks less often, so that looking stays a small share of the time.
        self._next_look = time.monotonic() + min(10 * (time.monotonic() - started), _LONGEST_PAUSE)

    def _follow_tests(self) -> None:
        self._late_tests.follow(pair for pair in self.pending if pair[1].id not in self._stale)

    async def _check_again(self) -> None:
        while self._stale:
            await self._documents.pause_in_typing()
            for service, proposal in [pair for pair in self.pending if pair[1].id in self._stale]:
                keystrokes = self._keystrokes
                with suppress(AgentError):  # the next task reports a wrong setting
                    service.setup.reload()
                await service.review.recheck(proposal, defer_tests=True)
                if keystrokes == self._keystrokes:
                    self._stale.discard(proposal.id)
            self.refresh()
            self._follow_tests()
            self._redraw_all()


def _warning(row: int, text: str) -> lsp.Diagnostic:
    return lsp.Diagnostic(to_range((row, 0), (row + 1, 0)), text, lsp.DiagnosticSeverity.Warning, source=SOURCE)
