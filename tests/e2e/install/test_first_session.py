"""The first session from a fresh clone, with its installs, and with the program that it installs."""

from tests.e2e.install.new_user import let_download
from tests.support.manual import TOP, follow_first_session


def test_every_command_on_the_page_works(project, monkeypatch):
    project.git("clone", "-q", str(TOP), ".")
    let_download(project)
    programs = project.home / "bin"
    project.env |= {"UV_TOOL_DIR": str(project.home / "tools"), "UV_TOOL_BIN_DIR": str(programs)}
    monkeypatch.setattr("tests.support.project.COMMAND", [str(programs / "lsp-agent")])
    assert follow_first_session(project, with_installs=True) == [("check", 3)]
    assert (project.root / ".venv/bin/pytest").exists()
