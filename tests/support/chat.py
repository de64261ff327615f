"""Lines typed into the core's chat, in this process."""

import asyncio
from contextlib import aclosing

from lsp_agent.agent.events import Result
from lsp_agent.agent.task import Task
from lsp_agent.errors import AgentError
from lsp_agent.service.chat.chat import Chat
from tests.support.project import Listener


def talk(project, *lines, script=(), user=None, **settings):
    """The result of each line. `project.chat` is the chat afterwards."""
    project.model.script[:] = script

    async def main():
        async with aclosing(project.session(**settings)) as session:
            project.chat, results = Chat(session, user or Listener()), []
            for line in lines:
                try:
                    results.append(await project.chat.submit(line, Task(line, line, said=line)))
                    project.chat.conversation = results[-1].conversation or None
                except AgentError as error:
                    results.append(Result("failed", str(error), ""))
            return results

    return asyncio.run(main())


def offered(request):
    return [each["function"]["name"] for each in request.get("tools", ())]
