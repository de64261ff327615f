"""The start of a guest's turn. A guest brings its own instructions and tools, and reads mentioned files itself."""

from collections.abc import Sequence

from lsp_agent.agent.prompting.attachments import attached
from lsp_agent.agent.prompting.feedback import review_feedback
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.models.messages import Attachment, Message, ToolResult, UserMessage
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.text.lines import shortened

_READ_ONLY = "Only read: any change that you make will be thrown away."
_LONGEST_RECAP = 40_000  # characters


async def brief_guest(task: Task, turn: Turn, guest: str, failure: str = "") -> None:
    """Journals the start of a turn and its first message. `failure` is what the command to verify printed."""
    files = [given if isinstance(given, Attachment) else attached(given, turn.view) for given in task.attachments]
    await turn.begin(task.title, task.said, guest, task.verify)
    offered = turn.draft.take_last_offer()
    feedback = review_feedback(offered, turn.view) if offered else ""
    quoted = [await turn.for_model(file) for file in files if isinstance(file, str)]
    parts = [feedback, _READ_ONLY if turn.scope.planning else "", task.prompt, *quoted, failure]
    text = await turn.session.resource(Secrets).mask("\n\n".join(filter(None, parts)))
    turn.journal.append(UserMessage(text, tuple(file for file in files if isinstance(file, Attachment))))


def recap(messages: Sequence[Message]) -> str:
    """Retells a conversation for a guest that was not there."""
    said = [
        f"{'User' if isinstance(message, UserMessage) else 'Assistant'}: {message.text}"
        for message in messages
        if message.text and not isinstance(message, ToolResult)
    ]
    if not said:
        return ""
    return "The conversation so far:\n\n" + shortened("\n\n".join(said), _LONGEST_RECAP) + "\n\nThe new message:"
