import re
from pathlib import Path

import pytest

from lsp_agent.settings.schema import HARMLESS, Settings
from tests.support.model import write

OWN = ".lsp-agent/config.toml"


def user_settings(project, content):
    (project.home / "agent").mkdir(exist_ok=True)
    (project.home / "agent/config.toml").write_bytes(content)


def test_later_layers_win(project):
    user_settings(project, b'model = "openai-compatible/user"\nmax_steps = 7\ncheck_timeout = 7\n')
    project.write({OWN: "max_steps = 8\ncheck_timeout = 8\n"})
    settings = project.session(check_timeout=9).settings
    assert (settings.model, settings.max_steps, settings.check_timeout) == ("openai-compatible/scripted", 8, 9)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_settings_file_from_notepad(project, encoding):
    user_settings(project, "# réglages\r\nmax_steps = 7\r\n".encode(encoding))
    assert project.session().settings.max_steps == 7


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("max_step = 1", "`max_step`. Did you mean `max_steps`?"),
        ('max_steps = "many"', "`max_steps` is wrong"),
        ('mode = "yolo"', "Choose one of accept-edits, bypass, default, plan"),
        ('base_url = "localhost"', "`base_url` is wrong"),
        ("mode = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named_in_one_line(project, content, named):
    done = project.write({OWN: content}).cli("run", "x")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert named in done.stderr and "config.toml" in done.stderr


def test_a_workspace_needs_trust_and_needs_it_again_when_its_settings_change(project):
    project.write({OWN: 'mode = "accept-edits"\n'})
    untrusted = project.run(write("a", "1"))
    assert not untrusted.result["proposal"]["applied"]
    assert 'mode = "accept-edits" is ignored' in untrusted.stderr
    assert project.run(write("b", "1"), flags=["--trust"]).result["proposal"]["applied"]
    assert project.cli("trust").returncode == 0
    project.write({OWN: 'mode = "accept-edits"\nmax_steps = 9\n'})
    assert project.run(write("c", "1")).result["proposal"]["applied"]
    project.write({OWN: 'mode = "bypass"\n'})
    assert not project.run(write("d", "1")).result["proposal"]["applied"]
    assert sorted(project.tree()) == [OWN, "b", "c"]


def test_an_untrusted_workspace_cannot_redirect_requests(project):
    user_settings(project, f'base_url = "{project.env.pop("LSP_AGENT_BASE_URL")}"'.encode())
    project.write({OWN: f'base_url = "{project.model.url}/elsewhere"\nadd_dir = [".."]\n'})
    assert project.run(write("../out", "x")).result["proposal"] is None
    assert len(project.model.requests) == 2


def test_an_address_is_not_inherited_by_another_provider(project):
    assert project.session(model="openai-compatible/other").settings.base_url == project.model.url
    assert project.session(model="anthropic/other").settings.base_url is None


def test_the_manual_lists_every_setting_and_those_that_need_no_trust():
    table, trust = (Path(__file__).parents[2] / "docs/reference/settings.md").read_text().split("## Trust")
    assert sorted(re.findall(r"^\| `(\w+)`", table, re.MULTILINE)) == sorted(Settings.__struct_fields__)
    assert set(re.findall(r"`(\w+)`", trust.partition("Its other")[0])) == HARMLESS
