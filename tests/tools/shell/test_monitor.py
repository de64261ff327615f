import asyncio

from tests.support.model import call
from tests.support.project import is_running
from tests.tools.shell.driver import drive


async def news(tool):
    """What the conversation has been told, whether or not a request has carried it yet."""
    conversation = tool.session.conversations.get(tool.conversation)
    if "Job 1 (" not in tool.model.told:
        await asyncio.wait_for(conversation.arrived.wait(), 30)
    return "\n".join([tool.model.told, *conversation.inbox])


def test_matching_lines_and_the_end_are_told(project):
    project.write({"build.sh": "echo ok; printf 'ERR'; sleep 0.3; echo 'OR one'; echo fine; printf 'ERROR 2'; exit 3"})

    async def steps(tool):
        await tool("Monitor", command="sh build.sh", pattern="^ERROR")
        await tool("Bash", command="sleep 1.5")
        told = await news(tool)
        assert "\nERROR one\n" in told and "\nERROR 2\n[It has ended. Exit status 3.]" in told
        assert "fine" not in told
        assert "Job 1 (`sh build.sh`): Exit status 3." in await tool("MonitorList")

    drive(project, steps)


def test_a_flood_is_one_short_message_until_it_is_read(project):
    async def steps(tool):
        await tool("Monitor", command="echo $$ > pid; while :; do seq 1000; sleep 0.05; done")
        await asyncio.sleep(2.6)
        inbox = tool.session.conversations.get(tool.conversation).inbox
        assert len(inbox) == 1 and len(inbox[0].splitlines()) == 22 and "Left out" in inbox[0]
        assert "Running." in await tool("MonitorList")
        assert (await tool("MonitorStop", id=1)).endswith("[Stopped.]")
        assert not is_running(project.read("pid").strip())

    drive(project, steps)


def test_wrong_input(project, model):
    wrong = call("Monitor", command="touch made", pattern="(")
    project.act(wrong, call("MonitorStop", id=9), call("MonitorList"), mode="bypass")
    assert "not a valid regular expression" in model.results[0] and project.tree() == {}
    assert "no job 9" in model.results[1] and model.results[2] == "There are no jobs."
