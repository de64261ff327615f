"""A reloaded conversation is drawn from the events that the live one was."""

import asyncio
import signal
import subprocess
from contextlib import aclosing

import msgspec

from lsp_agent.agent.events import Proposed, Replied, Result, Started, Steered, ToolFinished, ToolOutput
from lsp_agent.models.messages import Progress, TextDelta
from lsp_agent.service.requests.chat_line import ChatLine
from lsp_agent.service.requests.prompt import Prompt
from tests.cli.test_conversations import PNG
from tests.support.chat import talk
from tests.support.model import Turn, bash, call, edit, held, say
from tests.support.project import Listener, eventually


def as_drawn(events):
    """What stays on the screen: no progress, whole texts, and a running command's output only if it never ended."""
    finished = {event.call for event in events if isinstance(event, ToolFinished)}
    kept = []
    for event in events:
        if isinstance(event, Progress | Proposed) or (isinstance(event, ToolOutput) and event.call in finished):
            continue
        if kept and isinstance(event, TextDelta | ToolOutput) and type(kept[-1]) is type(event):
            event = msgspec.structs.replace(event, text=kept.pop().text + event.text)
        kept.append(event)
    return kept


class User(Listener):
    """Steers at the first call, and stops the turn once a command says that it waits, or an answer breaks off."""

    steers = True

    def emit(self, event):
        super().emit(event)
        if isinstance(event, ToolFinished) and self.steers:
            self.steers = not self.task.steer("Be brief.")
        if isinstance(event, ToolOutput | TextDelta) and "and then" in event.text:
            self.task.outcome.cancel()


def test_live_and_reloaded_are_equal(project, model):
    project.write({"notes.txt": "old\n", "shot.png": PNG})
    model.script[:] = [
        say("First this.") + edit("notes.txt", "old", "new"),
        call("AskUserQuestion", questions=[{"question": "Go on?", "options": ["Yes", "Stop"]}]),
        bash("echo one; echo two; exit 3"),
        Turn("Done.", usage=(900, 10)),
        bash("echo so far and then; sleep 60"),
        Turn(raw=b'data: {"choices": [{"delta": {"content": "Half an answer and then"}}]}\n\n'),
    ]
    user = User("Yes")

    async def main():
        id = None
        async with aclosing(project.service(mode="accept-edits")) as service:
            for text, files in (("Edit.", (project.root / "shot.png",)), ("Wait.", ()), ("Talk.", ())):
                user.task = service.tasks.start(Prompt(text, files, conversation=id), user)
                user.events.append(await user.task.outcome)
                id = user.task.conversation
        return id

    id = asyncio.run(main())
    reloaded = project.service().conversations.transcript(id)
    assert as_drawn(reloaded) == as_drawn(user.events)
    calls = {event.tool: event for event in reloaded if isinstance(event, ToolFinished)}
    assert "-old\n+new" in calls["Edit"].diff and calls["Bash"].exit_status == 3
    assert reloaded[0].attachments[0].name == "shot.png" and Steered("Be brief.") in reloaded
    assert ("Go on?", "Yes") in [(each.question, each.answer) for each in reloaded if isinstance(each, Replied)]
    assert [each.text for each in reloaded if isinstance(each, ToolOutput)] == ["so far and then\n"]
    assert TextDelta("Half an answer and then") in reloaded
    first, *stopped = (each for each in reloaded if isinstance(each, Result))
    assert first.proposal.applied and [each.status for each in stopped] == ["cancelled", "cancelled"]


def test_a_turn_that_was_killed_has_ended_and_can_be_retried(project, model):
    model.script[:] = [never := held(say("Never."))]
    process = project.start("run", "Name a bird.", stdin=subprocess.DEVNULL)
    eventually(lambda: model.requests)
    conversations = project.service().conversations
    id = conversations.latest()
    assert "still running in another" in conversations.transcript(id)[-1].text
    process.send_signal(signal.SIGKILL)
    process.wait()
    never.gate.set()
    assert conversations.transcript(id)[-1].status == "failed"
    _, retried, again = talk(project, f"/resume {id}", "/retry", "/retry", script=[say("A heron.")])
    assert retried.text == "A heron." and model.told.count("Name a bird.") == 1 and "nothing to retry" in again.text
    assert [each.status for each in conversations.transcript(id) if isinstance(each, Result)] == ["failed", "done"]


def test_no_secret_is_stored_with_the_events(project, model):
    secret = "s3cr3t-v4lue-0f-the-t0ken"
    project.write({".env": f"API_TOKEN={secret}\n", "a.txt": f"{secret}\nold\n"})
    (result,) = talk(project, f"Use {secret}", script=[edit("a.txt", "old", "new")])
    events = project.service().conversations.transcript(result.conversation)
    assert isinstance(events[0], Started) and "+new" in str(events) and secret not in str(events)


def test_status_says_how_full_the_context_is(project, model):
    model.script[:] = [Turn("Hello.", usage=(32_000, 1))]

    async def main():
        async with aclosing(project.service()) as service:
            id = (await service.tasks.run(Prompt("Hi."), Listener())).conversation
            shown = await service.tasks.run(ChatLine("/context", conversation=id), Listener())
            return await service.setup.status(id), shown.text

    status, text = asyncio.run(main())
    assert (status.context_used, status.context_window) == (32_001, 128_000) and "25% full" in text
