"""One line of a chat: a slash command, a `!` line, or a prompt."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.session.session import Session
from lsp_agent.service.chat import registry, toolbox
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.requests.code_action import CodeAction
from lsp_agent.service.requests.prompt import Prompt
from lsp_agent.service.requests.request import TaskRequest


class ChatLine(TaskRequest, frozen=True):
    """Carries out a line that the user sent. The front end goes on with the result's `conversation`."""

    line: str
    otherwise: Prompt | CodeAction | None = None  # what to do if it is no command; by default, the line as a prompt
    open_folder: Callable[[Path], Awaitable[None]] | None = None  # for /cd, where the front end can move
    show_image: Callable[[bytes], None] | None = None  # for /paste

    @property
    def may_mend_settings(self) -> bool:
        return self.line.lstrip().startswith("/")

    async def run(self, session: Session, frontend: Frontend) -> Result:
        chat, line = Chat(session, frontend, self.conversation, self.open_folder, self.show_image), self.line.strip()
        if named := registry.command_in(session, line):
            name, argument = named
            outcome = await registry.find_command(session, name).run(chat, argument)
        else:
            if line.startswith("/"):  # a message after all, which a wrong setting must stop
                session.config.reload()
            task = await (self.otherwise or Prompt(self.line)).task(session)
            outcome = await (toolbox.run_line(chat, line, task) if line.startswith("!") else chat.run(task))
        return outcome if isinstance(outcome, Result) else Result("done", outcome, chat.conversation or "")
