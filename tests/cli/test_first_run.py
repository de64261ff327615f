"""A first run in a terminal, and the keys that it stores."""

import stat

import pytest

from tests.support.model import ScriptedModel, Turn, bash, call, edit
from tests.support.terminal import Terminal, ctrl

KEY = "made-up-key-for-a-first-run"


@pytest.fixture
def new(project):
    """A project whose user has set nothing."""
    del project.env["LSP_AGENT_MODEL"], project.env["LSP_AGENT_BASE_URL"]
    return project


def answer(terminal, question, text):
    terminal.expect(question)
    terminal.type(text + "\r")


def choose_the_scripted_model(terminal, project):
    answer(terminal, "A number or a name", "openai-compatible")
    answer(terminal, "Its address", project.model.url)
    answer(terminal, "The model's id", "scripted")
    answer(terminal, "The API key for", KEY)


def set_up(project):
    with Terminal(project, "setup") as terminal:
        choose_the_scripted_model(terminal, project)
        answer(terminal, "[y]es / [n]o", "n")
        terminal.expect("Ready, with openai-compatible/scripted")
    return terminal


def test_from_nothing_to_an_accepted_fix(new):
    new.write({"a.py": "def double(number: int) -> int:\n    return numbr * 2\n"})
    new.model.script[:] = [edit("a.py", "numbr", "number")]
    with Terminal(new, "fix") as terminal:
        choose_the_scripted_model(terminal, new)
        answer(terminal, "[y]es / [n]o", "y")
        answer(terminal, "Apply this change?", "a")
        terminal.expect("Applied.")
    assert "number * 2" in new.read("a.py") and KEY not in terminal.raw
    assert new.model.headers[-1]["Authorization"] == f"Bearer {KEY}"
    assert " is trusted" in new.cli("doctor").stdout
    [file] = [path for path in new.home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]
    assert (file.name, stat.S_IMODE(file.stat().st_mode)) == ("credentials.json", 0o600)


def test_the_chat_asks_first_and_then_opens(new):
    with Terminal(new) as terminal:
        choose_the_scripted_model(terminal, new)
        answer(terminal, "[y]es / [n]o", "n")
        terminal.see("openai-compatible/scripted")
        terminal.send("Hello.", "Done.")
    assert new.model.headers[-1]["Authorization"] == f"Bearer {KEY}"


def test_a_stored_key_goes_to_no_other_address_and_never_into_a_request(new):
    set_up(new)
    file = new.home / "agent/state/credentials.json"
    new.run(call("Read", file_path=str(file)), bash(f"cat {file}"), flags=["--mode", "bypass"])
    assert len(new.model.results) == 2 and KEY not in str(new.model.requests)
    with ScriptedModel() as other:
        new.cli("run", "--model", "openai-compatible/scripted", "--base-url", other.url, "Hello.")
        other.shutdown()
    assert "Authorization" not in other.headers[0]


def test_a_refused_key_names_the_way_to_replace_it_and_a_variable_comes_first(new):
    set_up(new)
    assert "To give another key, run `lsp-agent setup`." in new.run(Turn("bad key", status=401)).result["text"]
    new.env["LSP_AGENT_API_KEY"] = "from-the-environment"
    new.run()
    assert new.model.headers[-1]["Authorization"] == "Bearer from-the-environment"


def test_another_provider_does_not_inherit_the_address(new):
    config = new.home / "agent/config.toml"
    config.parent.mkdir()
    config.write_text(f'# Mine.\nmax_cost = 2\nmodel = "openai-compatible/x"\nbase_url = "{new.model.url}"\n')
    with Terminal(new, "setup") as terminal:
        answer(terminal, "A number or a name", "1")
        terminal.expect("The API key for https://api.anthropic.com")
        terminal.type(ctrl("c"))
        assert terminal.process.wait(20) == 130
    assert config.read_text() == '# Mine.\nmax_cost = 2\nmodel = "anthropic"\n'


def test_no_key_is_asked_for_while_the_environment_names_another_model(project):
    with Terminal(project, "setup") as terminal:
        answer(terminal, "A number or a name", "anthropic")
        terminal.expect("LSP_AGENT_MODEL")
        assert terminal.process.wait(20) == 2


def test_without_a_terminal_it_says_what_to_do_instead(new):
    done = new.cli("setup")
    assert done.returncode == 2 and "needs a terminal" in done.stderr
