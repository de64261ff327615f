"""A skill's `disallowed-tools`."""

import pytest

from tests.shadow.driver import commit
from tests.support.chat import talk
from tests.support.model import call, edit
from tests.support.project import require

SKILL = ".claude/skills/audit/SKILL.md"
GUARDED = {
    SKILL: "---\ndisallowed-tools: MultiEdit, Read(/private/**)\n---\nLook.",
    "private/a.txt": "PRIVATE-TEXT",
    "b.txt": "old",
}
FORBIDDEN = [call("Read", file_path="private/a.txt"), edit("b.txt", "old", "new")]


@pytest.mark.parametrize("prompt", ["/audit", "Have a look."])
def test_a_skills_disallowed_tools_are_denied_until_the_next_message(project, prompt):
    loads = [] if prompt == "/audit" else [call("Skill", skill="audit")]
    project.write(GUARDED).model.script[:] = [*loads, *FORBIDDEN]
    first = project.cli("run", "--json", prompt).result
    assert first["proposal"] is None and all("the rule" in result for result in project.model.results[-2:])
    project.model.script[:] = FORBIDDEN
    assert project.cli("run", "--json", "--resume", first["conversation"], "Go on.").result["proposal"]
    assert "PRIVATE-TEXT" in project.model.results[-2]


def test_a_skills_disallowed_tools_hold_in_the_chat_and_in_a_resumed_turn(project):
    talk(project.write(GUARDED), "/audit", script=FORBIDDEN)
    assert ["the rule" in result for result in project.model.results] == [True, True]
    project.write({".env": "A=1"}).model.script[:] = [call("Read", file_path=".env"), *FORBIDDEN]
    waiting = project.cli("run", "--json", "--on-ask", "wait", "/audit").result
    assert project.cli("approve", waiting["conversation"]).returncode == 0
    assert ["the rule" in result for result in project.model.results] == [False, True, True]


def test_the_rules_cover_the_skills_inline_commands_but_not_the_next_messages_mentions(project):
    project.write(GUARDED | {SKILL: GUARDED[SKILL] + " !`cat private/a.txt`"})
    talk(project, "/audit", "See @private/a.txt")
    assert ["PRIVATE-TEXT" in str(request) for request in project.model.requests] == [False, True]


def test_the_rules_hold_in_a_worktree(project):
    commit(project.write(GUARDED))
    project.model.script[:] = [call("EnterWorktree"), FORBIDDEN[0]]
    project.cli("run", "--allow", "EnterWorktree", "/audit")
    assert "worktree" in project.model.results[0] and "the rule" in project.model.results[1]


@pytest.mark.parametrize(("prompt", "is_sent"), [("/audit", False), ("Have a look.", True)])
def test_the_verdicts_tests_cannot_read_a_denied_file(project, prompt, is_sent):
    require("bwrap")
    test = "import unittest, a\nclass T(unittest.TestCase):\n"
    test += "    def test(self): self.assertEqual(a.x, 1, open('private/a.txt').read())\n"
    project.write(GUARDED | {SKILL: GUARDED[SKILL].replace("MultiEdit, ", ""), "a.py": "x = 1\n", "test_a.py": test})
    project.model.script[:] = [edit("a.py", "1", "2")]
    project.cli("run", "--trust", prompt)
    assert ("PRIVATE-TEXT" in str(project.model.requests)) == is_sent


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("disallowed-tools: [Read(!a.txt)]", "is skipped: The rule Read(!a.txt) cannot match"),
        ("disallowed-tools: Bash (git push *)", "is skipped: `Bash (git push *)` is no list of tools"),
        ("disallowed-tools:\n  - Edit, Wirte", "There is no tool Wirte. Did you mean Write?"),
        ("hooks:\n  PreToolUse: []", "has hooks, which will not run"),
    ],
)
def test_a_guard_that_cannot_work_is_reported(project, line, message):
    assert message in project.write({SKILL: f"---\n{line}\n---\nLook."}).run().stderr
