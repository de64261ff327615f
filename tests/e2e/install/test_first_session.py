"""The first session from a fresh clone, with its installs, and with the program that it installs."""

from tests.e2e.install.new_user import let_download
from tests.support.manual import TOP, follow


def test_every_command_on_the_page_works(project, monkeypatch):
    project.git("clone", "-q", str(TOP), ".")
    (project.home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
    let_download(project)
    programs = project.home / "bin"
    project.env |= {"UV_TOOL_DIR": str(project.home / "tools"), "UV_TOOL_BIN_DIR": str(programs)}
    monkeypatch.setattr("tests.support.project.COMMAND", [str(programs / "lsp-agent")])
    statuses = follow(project, TOP / "docs/start.md", with_installs=True)
    assert [each for each in statuses if each[1]] == [("check", 3)]
    assert (project.root / ".venv/bin/pytest").exists()
