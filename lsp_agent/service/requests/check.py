"""Checks the user's own changes."""

from lsp_agent.agent.events import Frontend, Result, Started
from lsp_agent.agent.session.session import Session
from lsp_agent.service.check import TITLE, as_markdown, check_working_tree
from lsp_agent.service.requests.request import TaskRequest


class Check(TaskRequest, frozen=True):
    """Gives the verdict on the working tree, with no model."""

    since: str | None = None  # by default HEAD
    announces_itself: bool = False  # with a `Started` event, for a front end that needs one to show progress
    as_text: bool = False  # the result has the findings as Markdown and no proposal, for a chat

    async def run(self, session: Session, frontend: Frontend) -> Result:
        if self.announces_itself:
            frontend.emit(Started("", TITLE))
        result = await check_working_tree(session, frontend, self.since)
        return Result("done", as_markdown(result), "") if self.as_text else result
