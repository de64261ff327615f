"""Lines typed into the core's chat, in this process."""

import asyncio
from contextlib import aclosing
from types import SimpleNamespace

from lsp_agent.agent.events import Result
from lsp_agent.errors import AgentError
from lsp_agent.service.requests.chat_line import ChatLine
from tests.support.project import Listener


def talk(project, *lines, script=(), user=None, **settings):
    """The result of each line. `project.chat` has the service and the conversation afterwards."""
    project.model.script[:] = script

    async def main():
        async with aclosing(project.service(**settings)) as service:
            project.chat, frontend, results = (
                SimpleNamespace(service=service, conversation=None),
                user or Listener(),
                [],
            )
            for line in lines:
                try:
                    results.append(
                        await service.tasks.run(ChatLine(line, conversation=project.chat.conversation), frontend)
                    )
                    project.chat.conversation = results[-1].conversation or None
                except AgentError as error:
                    results.append(Result("failed", str(error), ""))
            return results

    return asyncio.run(main())


def offered(request):
    return [each["function"]["name"] for each in request.get("tools", ())]
