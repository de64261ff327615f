import pytest

from tests.support.chat import offered, talk
from tests.support.model import bash, call, edit, say
from tests.support.project import Listener


@pytest.mark.parametrize(
    ("lines", "shown"),
    [
        (["!py", "!?sh", "!'sort -n'"], "py ?sh 'sort -n'"),
        (["!?sh", "!sh"], "sh"),
        (["!sh", "!-sh"], "-sh"),
        (["!-sh", "!Bash"], "Bash"),
        (["!py", "!-Edit", "!'cat'", "!clear"], ""),
        (["/agentic off"], "agentic:off"),
    ],
)
def test_the_prompt_shows_the_box(project, lines, shown):
    talk(project, *lines)
    assert (project.chat.service.assist.toolbox(), project.model.requests) == (shown, [])


def test_the_box_decides_what_the_model_is_offered(project):
    talk(project, "!py", "!-sh", "Go.", script=[bash("echo hi")])
    assert "Python" in offered(project.model.requests[0]) and "Bash" not in offered(project.model.requests[0])
    assert "no tool `Bash`" in project.model.results[0]


def test_a_question_mark_asks_even_for_a_read_in_bypass(project):
    user = Listener("No")
    talk(project, "!?Glob", "Go.", script=[call("Glob", pattern="*")] * 2, user=user, mode="bypass")
    assert [question.options for question in user.questions] == [("Yes", "No")] * 2


@pytest.mark.parametrize(("line", "kept"), [("!py Add them.", "py"), ("!-py Add them.", "")])
def test_a_tool_is_forced_for_the_first_request(project, line, kept):
    talk(project, line, script=[call("Python", script="print(2 + 2)")], mode="bypass")
    assert [r.get("tool_choice", {}).get("function") for r in project.model.requests] == [{"name": "Python"}, None]
    assert (project.model.told, project.chat.service.assist.toolbox()) == ("Add them.", kept)
    assert project.model.results[0].startswith("4")


def test_a_program_gets_the_models_input(project):
    talk(project, "!'sort -n' Sort these.", script=[call("Program", input="10\n9")], mode="bypass")
    assert project.model.results[0].startswith("9\n10")


def test_the_same_choices_are_flags(project):
    done = project.run(call("Glob", pattern="*"), flags=["--force-tool", "pyuv", "--ask-tool", "Glob", "--no-agentic"])
    (request,) = project.model.requests
    assert request["tool_choice"]["function"]["name"] == "Python" and "uv" in project.model.told
    assert any(event.get("failed") for event in done.events)


def test_a_shell_command_needs_no_model_and_joins_the_context(project):
    first, second, _ = talk(project, "!echo heron > f; cat f", "!!sh -c 'echo stork'", "What did you see?")
    assert "heron" in first.text and "stork" in second.text and len(project.model.requests) == 1
    assert "heron" in project.model.told and "stork" in project.model.told


def test_it_honours_the_jail_and_adds_to_a_pending_draft(project):
    project.write({"f": "a\n", "../outside": "private"})
    results = talk(
        project, "Go.", "/mode accept-edits", "/jail on", "!cat ../outside", "!touch g", script=[edit("f", "a", "b")]
    )
    assert results[3].status == "failed" and "jail" in results[3].text
    assert project.tree() == {"f": b"a\n"} and not results[4].proposal.applied
    assert [hunk.path for hunk in results[4].proposal.hunks] == ["f", "g"]


@pytest.mark.parametrize(
    ("wish", "code", "use", "printed"),
    [
        ("!fn-py double", "def f(x):\n    return x * 2", "/f0 3 + 4", "14"),
        ('!fn-py(name="twice") double', "def f(x):\n    return x * 2", "/f_twice 'ab'", "abab"),
        ("!fn-sh greet", 'echo "hello $1"', "/f0 $((1 + 1))", "hello 2"),
    ],
)
def test_a_function_is_written_once_and_called_with_no_model(project, wish, code, use, printed):
    talk(project, wish, script=[call("SaveFunction", code=code, name="models_own", description="Mine")])
    called, listed = talk(project, use, "/fns")
    assert printed in called.text and code in listed.text and len(project.model.requests) == 2


def test_the_model_calls_and_replaces_functions_only_through_the_gate(project):
    save = call("SaveFunction", code="def f(x):\n    return x * 2")
    talk(project, "!fn-py double", script=[save])
    assert "Not allowed" in project.result_of(call("f0", argument="21"))
    assert project.result_of(call("f0", argument="21"), allow=["Python"]).startswith("42")
    assert "Not allowed" in project.result_of(save)
    assert "must define" in project.result_of(call("SaveFunction", code="x = 1"), mode="bypass")


def test_what_the_model_queues_is_its_own_call(project):
    queue = call("Command", commands=["/rename Mine", "!touch made", "/load f", "Now sum up."])
    result = project.write({"f": "heron"}).act(queue, say("1"), say("2"), say("3"), say("Summed up."))
    assert (result.text, list(project.tree())) == ("Summed up.", ["f"])
    assert all(text in project.model.told for text in ("Not allowed", "heron", "not from the user: Now sum up."))
    assert "Mine" in project.cli("conversations").stdout


@pytest.mark.parametrize(
    "line", ["/mode bypass", "/jail off", "/accept", "/settings allow ['Bash']", "/model x/y", "/cd /"]
)
def test_and_cannot_widen_its_permissions(project, line):
    assert "Only the user" in project.result_of(call("Command", commands=[line]))


def test_settings_are_live_and_saved_with_the_files_comments(project):
    (project.home / "agent").mkdir()
    (project.home / "agent/config.toml").write_text('# mine\nallow = ["Glob"]\n')
    lines = (
        "/settings max_steps 7",
        '/settings allow = ["Bash(make)"]',
        "/settings",
        "/settings max_step 1",
        "/settings save",
    )
    results = talk(project, *lines)
    assert "max_steps = 7" in results[2].text and "Did you mean `max_steps`" in results[3].text
    assert (project.home / "agent/config.toml").read_text() == '# mine\nallow = ["Glob", "Bash(make)"]\nmax_steps = 7\n'


def test_load_puts_a_file_in_the_context(project):
    missing, _, _ = talk(project.write({"../notes": "heron"}), "/load nope", "/load ../notes", "Go.")
    assert "does not exist" in missing.text and "heron" in project.model.told


def test_settings_are_shown_as_a_settings_file_has_them(project):
    lines = "/settings terminal_quotas {agent = 2}", "/settings", "/settings quick_model", "/settings web"
    _, changed, unset, table = talk(project, *lines)
    assert "[terminal_quotas]\nagent = 2\n```" in changed.text and "[web" in table.text
    assert unset.text == "`quick_model` is not set." and "null" not in table.text
