"""Instructions, skills and todos outlast a resumed or compacted conversation."""

import json

from lsp_agent.agent.region import Region
from lsp_agent.agent.task import Task
from tests.support.chat import talk
from tests.support.model import call, say

STEPS = "".join(f"Step {number}: look at part {number} of the release.\n" for number in range(30))
SKILL = {".agents/skills/ship/SKILL.md": f"---\nname: ship\ndescription: Ships.\n---\n{STEPS}"}


def last_request(project):
    return json.dumps(project.model.requests[-1]["messages"])


def test_changed_instructions_reach_a_resumed_conversation(project):
    project.write({"AGENTS.md": "Name things after birds.\n"})
    again = Task("Go on.", "Go on", project.act().conversation)
    project.write({"AGENTS.md": "Name things after rivers.\n"}).act(task=again)
    assert "rivers" in last_request(project) and "birds" not in last_request(project)
    (project.root / "AGENTS.md").unlink()
    project.act(task=again)
    assert "rivers" not in last_request(project)


def test_they_also_reach_a_quick_action_that_follows_an_open_task(project):
    conversation = project.write({"AGENTS.md": "Name things after birds.\n", "a": "a\n"}).act().conversation
    tools = project.model.requests[-1]["tools"]
    quick = Task("Fix it.", "Fix it", conversation, quick=Region(project.root / "a", "a\n", range(1)))
    project.write({"AGENTS.md": "Name things after rivers.\n"}).act(say("```\nb\n```"), task=quick)
    assert "rivers" in last_request(project) and "birds" not in last_request(project)
    assert project.model.requests[-1]["tools"] == tools


def test_so_do_a_folders_within_one_task(project):
    project.write({"web/AGENTS.md": "Name things after birds.\n", "web/a": "a\n"})
    read = call("Read", file_path="web/a")
    project.act(read, read, lambda _: project.write({"web/AGENTS.md": "Name things after otters!!\n"}) and read)
    assert project.model.told.count("birds") == project.model.told.count("otters") == 1


def test_a_skill_outlasts_trimming_or_is_named(project):
    project.write(SKILL | {f"{number}.txt": f"a row of file {number}, with filler\n" * 300 for number in range(12)})
    steps = [call("Skill", skill="ship"), *(call("Read", file_path=f"{number}.txt") for number in range(12))]
    project.act(*steps, context_window=30_000)
    assert len(project.model.results[0]) <= 300 and last_request(project).count("Step 15:") == 1
    project.write({name: text + STEPS * 20 for name, text in SKILL.items()}).act(*steps, context_window=30_000)
    assert "Load it again" in last_request(project)


def test_the_latest_todos_and_the_users_skill_outlast_a_summary(project):
    todos = [call("TodoWrite", todos=[{"content": f"Move {name}"}]) for name in ("heron", "otter")]
    script = [*todos, say("Begun."), say("Still at it."), say("A summary.")]
    talk(project.write(SKILL), "/ship", "Go on.", "/compact", "And now?", script=script)
    sent = last_request(project)
    assert "A summary." in sent and "Step 15:" in sent and "[pending] Move otter" in sent and "heron" not in sent
