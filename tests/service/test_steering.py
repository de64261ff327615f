"""A message that is sent during a turn reaches that turn's model, or goes back to the user."""

import asyncio
from contextlib import aclosing

from lsp_agent.agent.events import Checked, Steered
from lsp_agent.service.requests.prompt import Prompt
from tests.support.model import edit, held, say
from tests.support.project import Listener


async def asked(model):
    while not model.requests:
        await asyncio.sleep(0.01)


def test_a_stopped_task_gives_it_back_and_no_later_turn_gets_it(project, model):
    model.script[:] = [slow := held(say("Never seen."))]

    async def main():
        async with aclosing(project.service()) as service:
            task = service.tasks.start(Prompt("Tidy up."), Listener())
            await asked(model)
            assert task.steer("delete tax.py instead")
            await task.cancel()
            slow.gate.set()
            stopped = task.outcome.result()
            assert (stopped.status, stopped.unsent) == ("cancelled", ("delete tax.py instead",))
            assert not task.steer("too late")
            await service.tasks.run(Prompt("Keep tax.py.", conversation=stopped.conversation), Listener())

    asyncio.run(main())
    assert "Keep tax.py." in str(model.requests[-1]) and "delete tax.py" not in str(model.requests)


def test_one_that_comes_during_the_check_is_answered_in_the_same_turn(project, model):
    project.write({"notes.md": "old\n"})
    model.script[:] = [edit("notes.md", "old", "new"), say("Done."), say("And that too.")]

    class Typing(Listener):
        def emit(self, event):
            super().emit(event)
            if isinstance(event, Checked):
                self.task.steer("One more thing.")

    async def main():
        async with aclosing(project.service()) as service:
            user.task = service.tasks.start(Prompt("Update the notes."), user)
            return await user.task.outcome

    user = Typing()
    result = asyncio.run(main())
    assert (result.text, result.unsent) == ("And that too.", ())
    assert Steered("One more thing.") in user.events
