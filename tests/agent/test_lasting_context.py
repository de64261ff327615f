"""Instructions, skills and todos outlast a resumed or compacted conversation."""

import json

from lsp_agent.agent.task import Task
from tests.support.model import call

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


def test_so_do_a_folders_within_one_task(project):
    project.write({"web/AGENTS.md": "Name things after birds.\n", "web/a": "a\n"})
    read = call("Read", file_path="web/a")
    project.act(read, read, lambda _: project.write({"web/AGENTS.md": "Name things after otters!!\n"}) and read)
    assert project.model.told.count("birds") == project.model.told.count("otters") == 1
