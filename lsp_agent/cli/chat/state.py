"""Where the terminal chat stands."""

from dataclasses import dataclass, field

from lsp_agent.service.conversations import ConversationState
from lsp_agent.service.service import Service
from lsp_agent.service.tasks import RunningTask


@dataclass
class ChatState:
    """Holds the folder and the conversation that the chat is in, and the lines that the core has yet to take."""

    service: Service
    conversation: str | None
    standing: ConversationState = field(init=False)  # as last read from the journal
    model: str = ""  # the one that is used when the settings name none
    working: bool = False
    turn: RunningTask | None = None  # the task whose turn is running, which a message would steer
    steering: list[str] = field(default_factory=list)  # sent to that task, and not yet given to its model
    queue: list[str] = field(default_factory=list)  # for after it

    def __post_init__(self) -> None:
        self.read_journal(self.conversation)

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
