"""Whole jobs: from the command line, and from an editor."""

import subprocess
import sys
from urllib.parse import quote

from tests.support.model import call, edit, say, write
from tests.support.project import eventually

PRICE = "def price(count: int) -> int:\r\n    return count * 2\r\n"
TEST = "from price import price\n\n\ndef test_price():\n    assert price(2) > 2\n"


def powershell(command):
    return call("PowerShell", command=command)


def test_a_change_is_run_in_a_shadow_checked_accepted_and_undone(project, model):
    before = project.write({"price.py": PRICE, "test_price.py": TEST, "pytest.ini": "[pytest]\n"}).tree()
    command = f"python -B -c 'import price; print(price.price(7))' | Set-Content '{project.root}\\prix é.txt'"
    done = project.run(
        edit("price.py", "* 2", "* 3") + write("total.py", "from price import price\n\nTOTAL = price('two')\n"),
        powershell(command),
        say("Done."),
        edit("total.py", "'two'", "2"),
        say("Now the types agree."),
        flags=["--trust", "--allow", "PowerShell", "--allow", "Tests"],
    )
    assert "total.py:3" in model.told  # the new file's type error
    check = done.result["proposal"]["check"]
    assert check["state"] == "clean" and check["tests"]["passed"] == 1, check
    assert project.tree() == before

    assert project.cli("accept").returncode == 0
    assert project.read("price.py") == PRICE.replace("* 2", "* 3")
    assert project.read("prix é.txt") == "21\r\n"  # so the command saw the draft
    assert "price(2)" in project.read("total.py")
    assert project.cli("undo").returncode == 0 and project.tree() == before


def test_an_editor_accepts_and_undoes_a_change_to_an_unsaved_buffer(project, model, editor):
    def as_vs_code_writes(path):
        return f"file:///{path.drive[0].lower()}%3A{quote(path.as_posix()[2:])}"

    project.write({"src/price.py": PRICE})
    client = editor(rootUri=as_vs_code_writes(project.root))
    client.uri = lambda name: as_vs_code_writes(project.root / name)
    client.open("src/price.py").type("src/price.py", "count * 2", "count * 2  # unsaved")
    typed = client.buffers["src/price.py"]

    read = call("Read", file_path="SRC\\Price.PY")
    result = client.run(read, edit("Src/PRICE.py", "* 2", "* 3"), edit("src/price.py", "count: int", "count: int = 1"))
    assert "# unsaved" in model.results[0]
    assert result["proposal"]["check"]["state"] == "clean"
    eventually(lambda: client.marks("src/price.py"))

    assert client.command("accept")["ok"]
    assert client.buffers == {"src/price.py": typed.replace("* 2", "* 3").replace("count: int", "count: int = 1")}
    assert client.command("undo")["ok"]
    assert client.buffers == {"src/price.py": typed} and project.read("src/price.py") == PRICE


def test_powershell_reads_unasked_and_follows_rules(project, model):
    project.write({"a.txt": "café"})
    calls = powershell("Get-Content .\\a.txt") + powershell("Set-Content b.txt x") + powershell("Remove-Item a.txt")
    project.act(calls, allow=["PowerShell(Set-Content:*)"])
    assert "café" in model.results[0] and "Not allowed" in model.results[2]
    assert project.tree() == {"a.txt": "café".encode(), "b.txt": b"x\r\n"}


def test_a_programs_input_file_is_quoted_for_powershell(project, monkeypatch):
    (folder := project.home / "O'Neil $x").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    command = "Get-Content {file.sql}"
    told = project.result_of(call("Program", command=command, input="select 1"), programs=[command], mode="bypass")
    assert "select 1" in told


def test_a_command_in_a_shadow_has_the_projects_environment_and_its_editable_install_is_the_draft(project, model):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True, input=b"")
    packages = ".venv/Lib/site-packages"
    project.write({f"{packages}/vendor/__init__.py": "RATE = 5\n", "src/price.py": PRICE, ".gitignore": ".venv\n"})
    (project.root / packages / "project.pth").write_text(str(project.root / "src"))
    before = project.tree()
    script = call("Python", script="import price, vendor\nprint(price.price(vendor.RATE))")
    turns = edit("src/price.py", "* 2", "* 3") + write("build.bat", "@echo built\r\n"), script
    result = project.act(*turns, mode="default", allow=["Python"])
    assert model.results[-1].split()[0] == "15"
    assert project.tree() == before
    assert "old mode" not in result.proposal.diff and "100755" not in result.proposal.diff


def test_a_command_that_changes_only_the_case_of_a_name_loses_no_file(project):
    project.write({"readme.md": "text"})
    project.act(call("Python", script="import os\nos.rename('readme.md', 'README.md')"), allow=["Python"])
    assert list(project.tree().values()) == [b"text"]
