import asyncio
import gc
import weakref
from contextlib import aclosing
from pathlib import Path

from lsp_agent import Agent
from lsp_agent.agent.calls.overflow import clamp
from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.task import Task
from lsp_agent.agent.turn.lifecycle import take_turn
from lsp_agent.conversation.live import LiveConversations
from lsp_agent.workspace.proposals import Proposal
from tests.support.chat import talk
from tests.support.model import bash, call, say, write
from tests.support.project import Listener

LOST = "Job 1 (`sleep 60`) is out of your reach"


def test_old_conversations_are_let_go_unless_they_are_held_or_have_news():
    live = LiveConversations(Path)
    idle, running, watched = weakref.ref(live.get("idle")), live.get("running"), live.get("watched")
    live.get("told").tell("early")
    for number in range(100):
        live.get(f"a{number}")
    watched.tell("late")  # as a background command does when it ends
    del watched
    for number in range(100):
        live.get(f"b{number}")
    assert idle() is None and live.get("running") is running
    assert (live.get("told").inbox, live.get("watched").inbox) == (["early"], ["late"])


def test_only_the_newest_long_results_are_kept_and_no_commands_log_goes(tmp_path):
    (tmp_path / "job-1.log").touch()
    notes = [clamp(f"{number} " * 1000, 500, tmp_path, "id") for number in range(120)]
    kept = list(tmp_path.glob("*.txt"))
    assert len(kept) == 100 and any(str(path) in notes[-1] for path in kept) and (tmp_path / "job-1.log").exists()


def test_the_model_is_told_once_of_a_command_that_ended_with_the_process(project):
    flags = ("--allow", "Bash(sleep 60)", "--on-ask", "wait")
    parked = project.run(call("Bash", command="sleep 60", timeout=1), bash("touch a"), flags=flags)
    assert parked.returncode == 4 and project.cli("approve", parked.result["conversation"]).returncode == 0
    assert project.model.told.count(LOST) == 1
    project.run(flags=["--continue"])
    assert project.model.told.count(LOST) == 1


def test_the_model_is_not_told_that_of_a_command_that_runs_on(project):
    script = [call("Bash", command="sleep 60", timeout=1), say("Started."), call("MonitorList")]
    talk(project, "One.", "Two.", script=script, allow=["Bash(sleep 60)"])
    assert "sleep 60" in project.model.results[-1] and LOST not in project.model.told


def test_news_that_is_saved_in_another_form_is_told_once(project):
    project.write({".env": "API_TOKEN=gorgonzola-77\n"})

    async def hears_news(turn):
        turn.conversation.tell("The job printed gorgonzola-77.")
        return ""

    async def main():
        async with aclosing(project.session()) as session:
            first = await take_turn(session, Task("", "One"), Listener(), hears_news)
            await run_task(session, Task("Two.", "Two", first.conversation), Listener())

    asyncio.run(main())
    assert project.model.told.count("The job printed") == 1 and "gorgonzola" not in project.model.told


def test_a_reviewed_proposal_does_not_stay_in_memory(project):
    with Agent(project.root) as agent:
        for number in range(4):
            project.model.script[:] = [write(f"f{number}", "text")]
            (chat := agent.conversation()).say("Write.")
            chat.accept() if number % 2 else chat.reject()
        gc.collect()
        kept = [each for each in gc.get_objects() if type(each) is Proposal and str(project.root) in str(each.files)]
    assert len(kept) <= 1
