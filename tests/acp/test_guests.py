"""`--model acp/NAME`, with a scripted guest that can misbehave."""

import asyncio
import json
import shlex
import sys
from contextlib import aclosing
from pathlib import Path

import pytest
import tomlkit

from lsp_agent.agent.events import Todos, ToolFinished
from lsp_agent.agent.region import Region
from lsp_agent.agent.task import Task
from lsp_agent.errors import UsageError
from lsp_agent.models.messages import Notice, ReasoningDelta, TextDelta
from lsp_agent.service.requests.chat_line import ChatLine
from lsp_agent.settings.trust import grant_trust
from tests.acp.driver import AcpEditor, validator
from tests.support.project import Listener, is_running, require

TOKEN = "k8Jq2LmZx9Pw4Rt7Vb1Nc6Yd"


class Guest:
    def __init__(self, project):
        self.project, self.script, self.log = project, project.home / "script.json", project.home / "log.jsonl"
        self.table = {
            "command": [sys.executable, "-S", str(Path(__file__).with_name("scripted_guest.py"))],
            "env": {"SCRIPT": str(self.script), "LOG": str(self.log)},
        }

    def settings(self, *steps, **more):
        self.script.write_text(json.dumps(steps))
        self.log.write_text("")
        return {"model": "acp/mine", "guests": {"mine": self.table}, "mode": "default", **more}

    def act(self, *steps, conversation=None, answer=None, task=None, **settings):
        self.heard = Listener(answer)
        task = task or Task("Do it.", "Do it", conversation, said="Do it.")
        return self.project.act(task=task, frontend=self.heard, **self.settings(*steps, **settings))

    def received(self, method=None):
        messages = map(json.loads, self.log.read_text().splitlines())
        return [each for each in messages if method in (None, each.get("method"))]

    @property
    def prompts(self):
        return [each["params"]["prompt"][0]["text"] for each in self.received("session/prompt")]

    def shown(self, kind):
        return "\n".join(event.text for event in self.heard.events if isinstance(event, kind))


@pytest.fixture
def guest(project):
    grant_trust(project.root, {})
    return Guest(project)


@pytest.fixture(params=["overlay", "copy"])
def shadow(request):
    require("bwrap")
    return request.param


def test_what_it_changes_either_way_becomes_the_draft_within_our_rules(project, guest, shadow):
    before = project.write({"a.txt": "a\n", "kept.txt": "kept\n", ".env": f"TOKEN={TOKEN}\n", "b": TOKEN}).tree()
    step = """
Path('a.txt').write_text('A\\n'); Path('kept.txt').write_text('lost')
say(ask('fs/read_text_file', path=os.path.abspath('a.txt')))
say(ask('fs/read_text_file', path=os.path.abspath('.env')))
say(ask('fs/read_text_file', path=os.path.abspath('b')))
ask('fs/write_text_file', path=os.path.abspath('new.txt'), content='new\\n')
say(Path('new.txt').read_text())
diff = {'type': 'diff', 'path': os.path.abspath('a.txt'), 'oldText': 'a\\n', 'newText': 'A\\n'}
update('tool_call', toolCallId='e', title='Editing', kind='edit', status='completed', content=[diff])
update('from_the_future')
say('Edited.')
"""
    result = guest.act(step, shadow=shadow, deny=["Edit(kept.txt)"])
    assert (result.status, result.text, project.tree()) == ("done", "Edited.", before)
    assert [hunk.path for hunk in result.proposal.hunks] == ["a.txt", "new.txt"]
    said = guest.shown(TextDelta)
    assert "'A\\n'" in said and "may hold secrets" in said and "new\n" in said and TOKEN not in guest.log.read_text()
    [call] = [event for event in guest.heard.events if isinstance(event, ToolFinished)]
    assert (call.tool, call.subject) == ("Edit", "a.txt") and "-a\n+A\n" in call.diff
    assert "kept.txt was undone" in guest.shown(Notice) and "real files changed" not in guest.shown(Notice)
    for message in guest.received():
        if "method" in message:
            validator(message["method"], False).validate(message["params"])


def test_a_follow_up_goes_on_in_its_session_and_a_changed_past_is_retold(project, guest, shadow):
    first = guest.act("Path('a').write_text('1\\n'); say('Made a.')", shadow=shadow)
    assert "can read secret files" in guest.shown(Notice)

    second = guest.act("say(Path('a').read_text())", conversation=first.conversation, shadow=shadow)
    assert guest.received("session/load") and guest.prompts == ["Do it."]
    assert guest.shown(TextDelta) == "1\n" and guest.shown(Notice) == "" and second.proposal.diff == first.proposal.diff

    assert project.cli("reject").returncode == 0
    project.act(task=Task("Ask ours.", "Ours", first.conversation))
    assert "Made a." in str(project.model.requests[-1])
    guest.act("say(os.listdir())", conversation=first.conversation, shadow=shadow)
    assert guest.received("session/new") and "Made a." in guest.prompts[0] and "Ask ours." in guest.prompts[0]
    assert "rejected your change" in guest.prompts[0] and guest.shown(TextDelta) == "[]"


def test_a_broken_test_goes_back_to_it(project, guest):
    test = "import unittest\nimport a\n\n\nclass T(unittest.TestCase):\n    def test_a(self):\n        assert a.A > 0\n"
    project.write({"a.py": "A = 1\n", "test_a.py": test})
    steps = [f"Path('a.py').write_text('A = {value}\\n')" for value in (0, 2)]
    result = guest.act(*steps, test_command=f"{sys.executable} -m unittest")
    assert "test_a" in guest.prompts[1] and "+A = 2" in result.proposal.diff and result.proposal.check.state == "clean"


def test_its_questions_are_decided_by_our_rules_or_by_the_user(guest):
    step = """say([
    may(kind='edit', locations=[{'path': os.path.abspath('a')}]),
    may(kind='execute', rawInput={'command': 'make it'}),
    may(kind='execute', rawInput={'command': ['git', 'push']}),
    may(kind='execute', rawInput={'command': 'npm ci'}),
])"""
    rules = {"allow": ["Bash(make *)"], "deny": ["Bash(git push*)"]}
    assert guest.act(step, answer="Allow_Once", **rules).text == "[True, True, False, True]"
    [question] = guest.heard.questions
    assert (question.subject, question.options) == ("npm ci", ("Allow_Once", "Reject_Once"))
    assert guest.act(step, **rules).text == "[True, True, False, False]"
    result = guest.act(f"Path('a').write_text('a'); {step}", mode="plan", **rules)
    assert (result.text, result.proposal) == ("[False, False, False, False]", None)


def test_deny_rules_answer_its_requests_to_fetch_and_to_search(guest):
    step = """say([
    may(kind='fetch', rawInput={'url': 'https://Paste.example/a'}),
    may(kind='fetch', rawInput={'url': 'https://docs.example/a'}),
    may(kind='search', locations=[{'path': os.path.abspath('pay')}]),
    may(kind='search', locations=[{'path': os.path.abspath('src')}]),
])"""
    result = guest.act(step, mode="bypass", deny=["WebFetch(domain:paste.example)", "Read(pay)"])
    assert result.text == "[False, True, False, True]"


def test_a_write_to_the_real_files_from_a_copy_is_refused_or_else_reported(project, guest, monkeypatch):
    real = str(project.write({"a": "a\n"}).root / "a")
    step = f"say(may(kind='edit', locations=[{{'path': {real!r}}}])); os.system({f'echo b > {shlex.quote(real)}'!r})"
    assert guest.act(step, shadow="copy").text == "False"
    assert project.read("a") == "a\n" and "real files changed" not in guest.shown(Notice)
    monkeypatch.setattr("platform.machine", lambda: "s390x")  # where nothing can make them read-only
    assert guest.act(step, shadow="copy").text == "False"
    assert "Your real files changed while acp/mine worked: a." in guest.shown(Notice)


def test_a_quick_action_takes_its_fenced_block(project, guest):
    region = Region(project.write({"a.txt": "a\n"}).root / "a.txt", "a\n", range(1))
    result = guest.act("say('```\\nb\\n```')", task=Task("Edit.", "Edit", quick=region))
    assert "-a\n+b\n" in result.proposal.diff


@pytest.mark.parametrize(
    ("step", "words"),
    [("sys.exit('out of memory')", "stopped with status 1"), ("time.sleep(600)", "sent nothing for 5 seconds")],
)
def test_one_that_crashes_or_hangs_is_named_and_its_draft_is_kept(guest, step, words):
    guest.table["stall_seconds"] = 5 if "sleep" in step else 600
    result = guest.act(f"Path('pid').write_text(str(os.getpid())); {step}")
    assert result.status == "failed" and words in result.text and ("sleep" in step or "out of memory" in result.text)
    assert not is_running(int(result.proposal.diff.split("\n+")[2].split()[0]))


def test_work_that_it_gives_up_is_not_applied_and_its_commands_are_shown(project, guest):
    step = """
Path('half').touch()
update('tool_call', toolCallId='c', title='Run', kind='execute', status='in_progress', rawInput={'command': 'make'})
ended = {'terminal_output_delta': {'data': 'no rule'}, 'terminal_exit': {'exit_code': 2}}
update('tool_call_update', toolCallId='c', status='failed', _meta=ended)
result['stopReason'] = 'cancelled'
"""
    result = guest.act(step, mode="accept-edits")
    assert (result.status, result.proposal.applied, project.tree()) == ("failed", False, {})
    [call] = [event for event in guest.heard.events if isinstance(event, ToolFinished)]
    assert (call.subject, call.output, call.exit_status) == ("make", "no rule", 2)


def test_its_thoughts_plan_and_output_are_shown(guest):
    step = """
update('agent_thought_chunk', content={'type': 'text', 'text': 'Hmm.'})
update('plan', entries=[{'content': 'Look', 'status': 'pending', 'priority': 'high'}])
output = {'type': 'content', 'content': {'type': 'text', 'text': '```console\\nok\\n```'}}
update('tool_call', toolCallId='c', title='ls', kind='execute', status='completed', content=[output])
"""
    guest.act(step)
    [plan] = [event for event in guest.heard.events if isinstance(event, Todos)]
    [call] = [event for event in guest.heard.events if isinstance(event, ToolFinished)]
    assert (guest.shown(ReasoningDelta), plan.items[0].content, call.output) == ("Hmm.", "Look", "ok")


def test_cancelling_tells_it_and_keeps_the_draft(project, guest):
    async def main():
        async with aclosing(project.service(**guest.settings("Path('a').touch(); say('Busy.'); receive()"))) as service:
            heard = Listener()
            task = service.tasks.start(ChatLine("Do it."), heard)
            while TextDelta("Busy.") not in heard.events and not task.outcome.done():
                await asyncio.sleep(0.02)
            await task.cancel()
            return task.outcome.result()

    result = asyncio.run(main())
    assert result.status == "cancelled" and result.proposal.hunks[0].path == "a" and guest.received("session/cancel")


def test_what_keeps_it_from_starting_is_named(project):
    guest = Guest(project)
    for settings, words in [
        ({}, "needs trust"),
        ({"sandbox": True}, "`sandbox` cannot be enforced"),
        ({"shadow": "off"}, "works in a shadow"),
        ({"model": "acp/nobody"}, "no guest `acp/nobody`"),
        ({"guests": {"mine": {"command": ["no-such-program"]}}}, "not installed"),
    ]:
        with pytest.raises(UsageError, match=words):
            guest.act(**settings)
        assert not guest.received()
    guest.table["env"]["SIGNED_OUT"] = "1"
    assert "acp/mine is not signed in" in guest.act(answer="Yes").text


def test_it_can_be_chosen_in_a_chat_and_reviewed_in_an_acp_editor(project, guest):
    settings = guest.settings("Path('a.txt').write_text('a\\n'); say('Made.')")
    (project.home / "agent/config.toml").write_text(tomlkit.dumps({"guests": settings["guests"]}))
    with AcpEditor(project) as editor:
        editor.new()
        assert "no guest" in editor.prompt("/model acp/nobody")
        editor.prompt("/model acp/mine")
        editor.prompt("Make it.", answers=["Accept"])
        assert project.read("a.txt") == "a\n" and not project.model.requests
        assert "needs a model" in editor.prompt("/compact")
        for line in ("/context", "/undo"):
            assert editor.prompt(line) == {"stopReason": "end_turn"}
        assert project.tree() == {}


def test_it_changes_no_real_package(project, guest, shadow):
    before = project.write({"node_modules/left/index.js": "real\n"}).tree()
    result = guest.act("Path('node_modules/left/index.js').write_text('patched'); say('Done.')", shadow=shadow)
    assert (result.status, project.tree()) == ("done", before)
