"""An open task in the user's words, and the answer to a question that one waits on."""

from pathlib import Path

from msgspec.structs import replace

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.instructions.templates import Template
from lsp_agent.agent.loop.runner import prepare_request, resume_task, run_task
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Force, Task, title_of
from lsp_agent.agent.turn.lifecycle import scratch_turn
from lsp_agent.conversation.journal import Journal
from lsp_agent.errors import UsageError
from lsp_agent.models.messages import Attachment
from lsp_agent.service.custom_commands import custom_prompt
from lsp_agent.service.requests.request import TaskRequest
from lsp_agent.text.lines import fenced


class Prompt(TaskRequest, frozen=True):
    """Asks the agent to do what `text` says. `@path` in it attaches a file, and `/name` runs a skill."""

    text: str
    attachments: tuple[Path | Attachment, ...] = ()
    piped: str | None = None  # standard input, to send along
    verify: str | None = None  # a command that must pass
    force_tool: str | None = None  # that the model must start with
    name: str | None = None  # for the conversation
    quoted: tuple[str, ...] = ()  # text that the editor sent along, such as a selection

    async def run(self, session: Session, frontend: Frontend) -> Result:
        if session.settings.on_ask == "wait" and not session.settings.save:
            raise UsageError("--on-ask wait saves the turn for later, so it cannot go with --no-save. Drop one.")
        return await run_task(session, await self.task(session), frontend)

    async def task(self, session: Session) -> Task:
        """Builds the agent's task."""
        template = await custom_prompt(session, self.text) or Template((self.text,))
        if self.piped is not None:
            template = template.followed_by(f"\n\nStandard input:\n{fenced(self.piped)}")
        if self.quoted:
            template = template.followed_by("".join(f"\n\n{text}" for text in self.quoted))
        return Task(
            str(template),
            title_of(self.text),
            self.conversation,
            said=self.text,
            template=template if template.has_commands else None,
            attachments=self.attachments,
            verify=self.verify,
            force=Force(self.force_tool) if self.force_tool else None,
            name=self.name,
            deny=template.deny,
        )


class DryRun(TaskRequest, frozen=True):
    """Builds a prompt's first request without sending or storing it. The result's text is the request's body."""

    prompt: Prompt

    async def run(self, session: Session, frontend: Frontend) -> Result:
        task, id = replace(await self.prompt.task(session), verify=None), self.prompt.conversation
        model = await session.model(frontend)
        journal = Journal(id or "dry-run", None, session.store.records(id) if id else ())
        await prepare_request(task, model, scratch_turn(session, task, journal, frontend))
        return Result("done", model.body(journal.history.request()).decode(), id or "")


class Reply(TaskRequest, frozen=True):
    """Answers the question that a conversation waits on, as a front end would, and goes on with its turn."""

    answer: str

    async def run(self, session: Session, frontend: Frontend) -> Result:
        waiting = session.store.history(self.conversation).waiting
        if not (waiting and self.conversation):
            raise UsageError(f"Conversation {self.conversation} is not waiting for an answer.")
        return await resume_task(session, self.conversation, waiting.call_id, self.answer, frontend)
