"""Where the terminal chat stands."""

from lsp_agent.service.service import Service
from lsp_agent.service.tasks import RunningTask


class ChatState:
    """Holds the folder and the conversation that the chat is in, and the lines that the core has yet to take."""

    def __init__(self, service: Service, conversation: str | None) -> None:
        self.service = service
        self.conversation = conversation
        self.standing = service.conversations.state(conversation)  # as last read from the journal
        self.model = ""  # the one that is used when the settings name none
        self.working = False
        self.turn: RunningTask | None = None  # the task whose turn is running, which a message would steer
        self.steering: list[str] = []  # sent to that task, and not yet given to its model
        self.queue: list[str] = []  # for after it

    @property
    def mode(self) -> str:
        """The mode that is in force."""
        return "plan" if self.standing.planning else self.service.settings.mode

    @property
    def waiting(self) -> list[str]:
        """The lines that the user has sent and the model has not got."""
        return [*self.steering, *self.queue]

    def read_journal(self, conversation: str | None) -> None:
        """Finds out whether the model has entered or left plan mode or a worktree. It is too slow for every frame."""
        self.standing = self.service.conversations.state(conversation)
