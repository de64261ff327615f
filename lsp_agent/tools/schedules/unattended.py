"""Runs a scheduled prompt with nobody watching: its changes wait as a proposal, and a question parks it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from lsp_agent.agent.calls.catalogue import Catalogue
from lsp_agent.agent.events import Event, Result
from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.questions import NOBODY, Answer, Question
from lsp_agent.agent.session.live_settings import SettingsSource
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task, title_of
from lsp_agent.errors import AgentError, explain
from lsp_agent.models.messages import Notice
from lsp_agent.settings.load import Configuration, load_configuration
from lsp_agent.settings.saved_rules import saved_rules
from lsp_agent.settings.schema import Settings
from lsp_agent.text.lines import shortened
from lsp_agent.tools.schedules.jobs import ScheduledPrompt
from lsp_agent.workspace.workspace import Workspace

POLL_SECONDS = 1  # the wall clock is read each time, since a sleeping laptop stops every other one


class _Nobody:
    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log

    def emit(self, event: Event) -> None:
        if isinstance(event, Notice):
            self._log(event.text)

    async def ask(self, question: Question) -> Answer:
        return NOBODY


async def run_job(job: ScheduledPrompt, tools: Catalogue, log: Callable[[str], None]) -> Result:
    """Runs a scheduled prompt in a session of its own, with the built-in `tools`."""
    try:
        root = Path(job.root)
        if not root.is_dir():
            raise AgentError(f"{root} is gone. `lsp-agent cron delete {job.id}` removes its prompt.")
        # The rules that were saved when the job was made are among its settings, and later ones are not for it.
        source = SettingsSource(lambda _: _configuration(job, root), saved_rules=lambda _: [])
        async with aclosing(Session(Workspace(root), tools, source)) as session:
            session.config.reload()
            task = Task(job.prompt, title_of(f"Scheduled: {job.prompt}"), said=job.prompt)
            return await run_task(session, task, _Nobody(log))
    except Exception as error:
        return Result("failed", explain(error), "")


def standing_rules(root: Path) -> tuple[str, ...]:
    """Lists the allow rules that are in a workspace's settings files, or saved with "Always"."""
    return (*load_configuration(root, {}, source="settings").settings.allow, *saved_rules(root))


def _configuration(job: ScheduledPrompt, root: Path) -> Configuration:
    """What was granted when the job was made, less whatever has been taken away since."""
    then, loaded = msgspec.convert(job.settings, Settings), load_configuration(root, {}, source="settings")
    now = loaded.settings
    if job.trusted and not loaded.trusted:
        raise AgentError(f"{root} is not trusted as it was when {job.id} was made. Run `lsp-agent trust` there.")
    withdrawn = set(job.standing) - set(standing_rules(root))
    settings = replace(
        then,
        allow=tuple(rule for rule in then.allow if rule not in withdrawn),
        mode="plan" if then.mode == "plan" else "default",
        on_ask="wait",
        save=True,
        deny=(*then.deny, *now.deny),
        disallowed_tools=(*then.disallowed_tools, *now.disallowed_tools),
        ask_tools=(*then.ask_tools, *now.ask_tools),
        jail=then.jail or now.jail,
        sandbox=then.sandbox or now.sandbox,
    )
    held = msgspec.json.decode(msgspec.json.encode(settings))
    as_flags = {key: value for key, value in held.items() if value is not None}
    return Configuration(settings, job.trusted, {}, as_flags)


class TransientJobs:
    """The scheduled prompts that last only as long as this process."""

    def __init__(self, workspace: Workspace) -> None:
        self.jobs: dict[str, ScheduledPrompt] = {}
        self._tasks: list[asyncio.Task[None]] = []

    def add(self, job: ScheduledPrompt, tools: Catalogue, log: Callable[[str], None]) -> None:
        """Starts running a job on its schedule, in the background."""
        self.jobs[job.id] = job
        self._tasks.append(asyncio.create_task(self._keep(job.id, tools, log)))

    async def close(self) -> None:
        """Stops every job."""
        self.jobs.clear()
        for task in self._tasks:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def _keep(self, id: str, tools: Catalogue, log: Callable[[str], None]) -> None:
        while job := self.jobs.get(id):
            if job.due <= (now := time.time()):
                del self.jobs[id]
                if following := job.after_running(now):
                    self.jobs[id] = following
                log(outcome(job, await run_job(job, tools, log)))
            await asyncio.sleep(POLL_SECONDS)


def outcome(job: ScheduledPrompt, result: Result) -> str:
    """Sums up one scheduled run in a line."""
    proposal = f"; proposal to review ({result.proposal.check})" if result.proposal else ""
    which = f"Scheduled prompt {job.id}, conversation {result.conversation}"
    return f"{which}: {result.status}{proposal}. {shortened(' '.join(result.text.split()), 300, ' … ')}"
