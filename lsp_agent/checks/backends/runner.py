"""Makes the backend for each job, and owns what they share: the servers, the shadows and the remembered answers."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from functools import partial

import msgspec

from lsp_agent.checks.backend import StaticBackend
from lsp_agent.checks.backends.command.backend import Answers, CommandBackend
from lsp_agent.checks.backends.lsp.backend import ServerBackend
from lsp_agent.checks.backends.lsp.pool import Pool
from lsp_agent.checks.diagnostics import CheckerFailed, TimedOut
from lsp_agent.checks.javascript.backend import NamesBackend
from lsp_agent.checks.project.plan import Job, Plan
from lsp_agent.checks.project.sources import Sources
from lsp_agent.checks.specs import Language
from lsp_agent.errors import Refusal, explain
from lsp_agent.shadow.manager import Shadows
from lsp_agent.workspace.workspace import Workspace


class Runner:
    """Runs the checkers of one workspace."""

    def __init__(self, workspace: Workspace, shadows: Shadows) -> None:
        self.sources, self._shadows = Sources(workspace), shadows
        self._turn = asyncio.Lock()
        self.base_is_unwanted = asyncio.Event()  # a verdict is waiting that will ask the servers about few files
        self._servers_turn, self._commands_turn = asyncio.Lock(), asyncio.Lock()  # one for each shadow
        self._pool, self._answers = Pool(self.sources, self._turn), Answers()

    @asynccontextmanager
    async def turn(self, workspace: Workspace, languages: Collection[Language]) -> AsyncIterator[None]:
        """Waits for other users to finish, since each shows the servers its own texts. Then it looks at the disk."""
        async with self._turn:
            self.sources.workspace = workspace
            if languages:
                await self.sources.refresh(languages)
            yield

    def backend(self, job: Job, plan: Plan) -> StaticBackend:
        """Returns the backend that runs a job."""
        if job.spec.backend == "built-in":
            return NamesBackend(job, plan.files)
        if job.spec.backend == "command":
            shadow = partial(self._shadows.get, "checks", self.sources.workspace, even_if_off=True)
            return CommandBackend(job, shadow, self._commands_turn, self._answers, self.sources.version)
        return self.server(job)

    def server(self, job: Job) -> ServerBackend:
        """Returns the backend for a job whose checker is a language server."""
        shadow = partial(self._shadows.get, "servers", self.sources.workspace, even_if_off=True)
        return ServerBackend(job, self._pool, shadow, self._servers_turn)

    async def close(self) -> None:
        """Stops the servers."""
        await self._pool.close()


@asynccontextmanager
async def deadline(job: Job, seconds: float) -> AsyncIterator[None]:
    """Raises `CheckerFailed` for what goes wrong with a checker inside it. A fault of our own passes as it is."""
    name = job.spec.label
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise TimedOut(f"{name} gave no answer in {seconds:g} s. Raise `check_timeout`") from None
    except (OSError, Refusal) as error:  # the latter from its shadow
        raise CheckerFailed(f"{name} could not run: {explain(error)}") from error
    except msgspec.MsgspecError as error:
        raise CheckerFailed(f"{name} gave an answer that is not valid ({error})") from error
