"""Commands that publish pages."""

from lsp_agent.agent.events import Result
from lsp_agent.service.chat.chat import Chat
from lsp_agent.service.chat.command import command


@command("publish", "[FILE | public NAME | private NAME | delete NAME]")
async def publish(chat: Chat, words: str) -> Result:
    """Publishes HTML or Markdown as a private page. Alone, it lists the pages."""
    match words.split():
        case []:
            arguments = {"action": "list"}
        case ["public" | "private" as visibility, name]:
            arguments = {"action": "visibility", "name": name, "visibility": visibility}
        case ["delete", name]:
            arguments = {"action": "delete", "name": name}
        case _:
            arguments = {"file_path": words.removeprefix("@").strip("\"'")}
    return await chat.call(f"/publish {words}".rstrip(), "Artifact", arguments)
