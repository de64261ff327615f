import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lsp_agent.agent.events import Todos
from lsp_agent.agent.instructions import skills
from lsp_agent.agent.task import Task
from lsp_agent.workspace.workspace import Workspace
from tests.support.chat import offered, talk
from tests.support.model import bash, call, write
from tests.support.project import Listener

SKILL = "---\nname: release\ndescription: >\n  Cuts a release.\ncode-action: Release this\n---\nTag $ARGUMENTS first.\n"


def system(project):
    return project.model.requests[-1]["messages"][0]["content"]


def test_instructions_come_from_the_root_down_to_the_files_in_hand(project):
    files = {"AGENTS.md": "ROOT".encode("utf-16"), "CLAUDE.md": "BESIDE", "a/CLAUDE.md": "NEAR", "b/AGENTS.md": "FAR"}
    read = call("Read", file_path="a/deep/f")
    project.write({**files, "a/deep/f": "x"}).act(read, read)
    assert "ROOT" in system(project) and project.model.told.count("NEAR") == 1
    assert "BESIDE" in system(project) and "FAR" not in str(project.model.requests)


def test_a_model_is_told_to_read_the_rest_of_long_instructions(project):
    project.write({"AGENTS.md": "".join(f"Rule number {number}.\n" for number in range(3000))}).act()
    assert "Read the rest before you begin" in system(project)
    assert "past 32,000 characters" in project.cli("doctor").stdout


def test_instructions_that_cannot_be_read_are_not_dropped_in_silence(project):
    project.write({"AGENTS.md": "Use tabs.".encode("utf-16-le")}).act()
    assert "UTF-16 without a BOM" in system(project)


@pytest.mark.parametrize("link", ["AGENTS.md", ".claude/skills/x/SKILL.md"])
def test_a_link_does_not_bring_in_a_file_from_outside(project, link):
    (project.home / "diary").write_text("---\ndescription: private\n---\n")
    (project.root / link).parent.mkdir(parents=True, exist_ok=True)
    (project.root / link).symlink_to(project.home / "diary")
    project.act()
    assert "private" not in str(project.model.requests)


def test_project_memory_is_reviewed_like_any_edit_and_loaded_later(project):
    project.write({"CLAUDE.md": "# Notes\r\n"}).act(
        call("SaveMemory", fact="Use tabs."), call("SaveMemory", fact="Be brief.")
    )
    assert project.tree() == {"CLAUDE.md": b"# Notes\r\n\r\n- Use tabs.\r\n- Be brief.\r\n"}
    project.act()
    assert "Use tabs." in system(project)


def test_the_users_memory_always_asks(project):
    save = call("SaveMemory", fact="Likes herons.", scope="user")
    assert "Not allowed" in project.result_of(save, mode="bypass", allow=["SaveMemory"])
    project.act(save, frontend=Listener("Yes"))
    project.act()
    assert "Likes herons." in system(project)


def test_a_skill_is_a_line_in_the_prompt_until_it_is_used(project):
    project.write(
        {
            "../home/agent/skills/r/SKILL.md": "\ufeff" + SKILL.replace("\n", "\r\n"),
            "../home/agent/skills/r/steps.md": "STEPS",
        }
    )
    uses = [
        call("Skill", skill="release", **more)
        for more in ({"args": "v1"}, {"file": "steps.md"}, {"file": "../../config.toml"})
    ]
    project.act(*uses)
    assert "- release: Cuts a release." in system(project) and "Tag" not in system(project)
    loaded, steps, escape = project.model.results
    assert "Tag v1 first." in loaded and "steps.md" in loaded and steps == "STEPS" and "Not allowed" in escape
    talk(project, "/release v2")
    assert "Tag v2 first." in project.model.told


@pytest.mark.parametrize(
    ("header", "name", "description"),
    [
        ("description: Use when: asked.\n  Or else: never.", "r", "Use when: asked. Or else: never."),
        ("name: PDF Forms\ndescription: [WIP] Fills them.", "PDF-Forms", "[WIP] Fills them."),
        ("name: 2048\nargument-hint: [a] [b]\ndescription: >\n  Plays\n  it.", "2048", "Plays it."),
        ('Description: "Quoted" at first\nupdated: 2027-13-45', "r", '"Quoted" at first'),
    ],
)
def test_front_matter_as_people_write_it(project, header, name, description):
    project.write({".claude/skills/r/SKILL.md": f"---\n{header}\n---\nBody"})
    (skill,) = skills.Skills(Workspace(project.root)).all().values()
    assert (skill.name, skill.description) == (name, description)


def test_a_skill_is_read_again_only_when_it_changes(project):
    found = skills.Skills(Workspace(project.write({".claude/skills/r/SKILL.md": SKILL}).root))
    assert found.all()["release"] is found.all()["release"]
    project.write({".claude/skills/r/SKILL.md": SKILL.replace("Cuts", "Makes")})
    assert found.all()["release"].description == "Makes a release."


def test_a_skill_can_be_a_code_action(project, editor):
    e = editor()
    project.write({".agents/skills/r/SKILL.md": SKILL}).model.script[:] = [write("tag", "x")]
    e.open("f", "some code\n").choose("f", 0, "Release this")
    e.choose("f", 0, "Accept all: Release this")
    assert "some code" in project.model.told


def test_broken_skills_and_tool_files_are_named_and_skipped(project):
    good = 'from lsp_agent import tool\n@tool(effects="reads")\n'
    good += 'def add(a: int, b: int = 2) -> int:\n    "Adds."\n    return a + b\n'
    project.write(
        {
            ".claude/skills/bad/SKILL.md": "---\nname: bad\nIts front matter never ends.",
            "../home/agent/tools/bad.py": "1 / 0",
            "../home/agent/tools/good.py": good,
        }
    )
    done = project.run(call("add", a=40))
    assert "bad/SKILL.md is skipped" in done.stderr and "bad.py is skipped: ZeroDivisionError" in done.stderr
    assert "add" in offered(project.model.requests[0]) and project.model.results == ["42"]


def test_a_workspaces_tool_files_run_only_once_it_is_trusted(project):
    project.write({".lsp-agent/tools/t.py": "open('ran', 'w')"}).run()
    assert not (project.root / "ran").exists()
    project.run(flags=["--trust"])
    assert (project.root / "ran").exists()


@pytest.mark.parametrize(("answer", "made"), [("Yes", ["after"]), ("No: smaller", []), (None, [])])
@pytest.mark.parametrize("mode", ["plan", "bypass"])
def test_plan_mode_is_read_only_until_the_user_approves(project, mode, answer, made):
    user = Listener(answer)
    enter = [call("EnterPlanMode") + write("before", "x")] if mode == "bypass" else [write("before", "x")]
    result = project.act(
        *enter, bash("touch x"), call("ExitPlanMode", plan="1. Write"), write("after", "x"), frontend=user, mode=mode
    )
    assert [hunk.path for hunk in result.proposal.hunks] == made if made else result.proposal is None
    assert [question.detail for question in user.questions] == ["1. Write"]
    assert all(r["tools"] == project.model.requests[0]["tools"] for r in project.model.requests)


def test_plan_mode_lasts_over_turns_until_the_user_sets_a_mode(project):
    id = project.act(call("EnterPlanMode")).conversation
    assert project.act(write("f", "x"), task=Task("Go.", "Go", id)).proposal is None
    assert talk(project, f"/resume {id}", "/mode default", "Go.", script=[write("f", "x")])[-1].proposal


def test_a_plan_can_wait_for_approval(project):
    waiting = project.run(
        call("ExitPlanMode", plan="1. Write"), write("f", "x"), flags=["--mode", "plan", "--on-ask", "wait"]
    )
    assert waiting.returncode == 4 and "1. Write" in waiting.result["text"]
    assert project.cli("approve", "--json", waiting.result["conversation"]).result["proposal"]


def test_todos_are_drawn(project):
    user = Listener()
    project.act(
        call("TodoWrite", todos=[{"content": "Read", "status": "completed"}, {"content": "Edit"}]), frontend=user
    )
    (todos,) = [event for event in user.events if isinstance(event, Todos)]
    assert [(todo.content, todo.status) for todo in todos.items] == [("Read", "completed"), ("Edit", "pending")]


ASK = call("AskUserQuestion", questions=[{"question": "Which?", "options": [{"label": "A", "description": "a"}, "B"]}])


def test_a_question_goes_to_the_user_or_waits_for_one(project):
    assert project.result_of(ASK, frontend=Listener("B")) == "Which?\nB"
    assert "Nobody is here" in project.result_of(ASK)
    project.cli("approve", project.run(ASK, flags=["--on-ask", "wait"]).result["conversation"], "--answer", "A")
    assert project.model.results == ["Which?\nA"]


@pytest.mark.parametrize(("reply", "told"), [(b'{"answer": "B"}', "Which?\nB"), (b"<html>", "could not be asked")])
def test_headless_it_goes_to_the_webhook(project, reply, told):
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + reply)

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert told in project.result_of(ASK, ask_webhook=f"http://127.0.0.1:{server.server_port}/")
    assert (posted[0]["question"], posted[0]["options"]) == ("Which?", ["A", "B"])
