"""Runs the tests of proposals that were shown without them, and tells the user if any breaks."""

import asyncio
from collections.abc import Callable, Iterable

from lsprotocol import types as lsp

from lsp_agent.server.client import Client
from lsp_agent.service.findings import findings
from lsp_agent.service.service import Service
from lsp_agent.workspace.proposals import Proposal

_MOST_FINDINGS = 2


class LateTests:
    """Runs deferred tests in the background, and calls `on_change` when they have completed a verdict."""

    def __init__(self, client: Client, on_change: Callable[[], None]) -> None:
        self._client, self._on_change = client, on_change
        self._running: dict[str, tuple[Proposal, asyncio.Task[None]]] = {}
        self._told: dict[str, list[str]] = {}  # by proposal, so that typing does not repeat a message

    def follow(self, proposals: Iterable[tuple[Service, Proposal]]) -> None:
        """Starts the tests of the proposals that await them, and cancels those of any other."""
        waiting = {
            each.id: (service, each) for service, each in proposals if each.verdict and each.verdict.awaits_tests
        }
        for id, (proposal, task) in list(self._running.items()):
            if id not in waiting or waiting[id][1] != proposal:
                task.cancel()
                del self._running[id]
        for id in waiting.keys() - self._running.keys():
            self._running[id] = waiting[id][1], self._client.in_background(self._run(*waiting[id]))

    async def _run(self, service: Service, proposal: Proposal) -> None:
        verdict = (await service.review.with_tests(proposal)).verdict
        del self._running[proposal.id]
        if verdict and verdict.state != "clean" and self._told.get(proposal.id) != (lines := findings(verdict)):
            self._told[proposal.id] = lines
            text = f"{proposal.title}: {verdict} {'; '.join(lines[:_MOST_FINDINGS])}"
            self._client.tell(text, lsp.MessageType.Warning if verdict.broken_tests else lsp.MessageType.Info)
        self._on_change()
