import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.model import bash, call
from tests.support.project import Listener, require


def test_python_uses_the_nearest_venv_and_imports_from_its_folder(project, model):
    project.write({"app/src/mine.py": "NAME = 'é'\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / "app/.venv"], check=True)
    inside = call("Python", script="import sys, mine; print(sys.prefix, mine.NAME)", workdir="app/src")
    project.act(inside, call("Python", script="import sys\nprint(sys.prefix)\n1 / 0"), mode="bypass")
    assert model.results[0] == f"{project.root}/app/.venv é\n[Exit status 0.]"
    assert "app/.venv" not in model.results[1]
    assert "1 / 0" in model.results[1] and model.results[1].endswith("by zero\n[Exit status 1.]")


def test_python_installs_inline_dependencies_through_uv(project, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{project.env['PATH']}")
    monkeypatch.setenv("UV_OFFLINE", "1")
    require("uv")
    with zipfile.ZipFile(path := tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "ANSWER = 42")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    script = f'# /// script\n# dependencies = ["tiny @ {path.as_uri()}"]\n# ///\nimport tiny\nprint(tiny.ANSWER)'
    assert project.result_of(call("Python", script=script), mode="bypass") == "42\n[Exit status 0.]"
    assert project.tree() == {}


def test_program_feeds_sqlite_by_stdin_or_by_file(project, model):
    require("sqlite3")
    by_stdin, by_file = programs = ["sqlite3 shop.db", 'sqlite3 shop.db < "{file.sql}" && basename {file.sql}']
    project.act(
        call("Program", command=by_stdin, input="create table t(a); insert into t values ('$(touch é)');"),
        call("Program", command=by_file, input="select a from t;"),
        call("Program"),
        call("Program", command="touch made"),
        mode="bypass",
        programs=programs,
    )
    made, selected, listed, refused = model.results
    assert made == "[Exit status 0.]"
    assert selected.startswith("$(touch é)\ninput_") and selected.endswith(".sql\n[Exit status 0.]")
    assert listed.splitlines()[1:] == programs and "has not named" in refused
    assert list(project.tree()) == ["shop.db"]


@pytest.mark.parametrize(
    "turn",
    [
        call("Python", script="pass\nopen('made', 'w')"),
        call("Program", command="sh", input="true\ntouch made"),
        call("PowerShell", command="$null\nNew-Item made"),
    ],
)
def test_the_user_is_asked_about_the_whole_script(project, turn):
    project.act(turn, frontend=(listener := Listener()), programs=["sh"])
    assert "made" in listener.questions[0].text and project.tree() == {}


@pytest.mark.parametrize(
    ("command", "parts", "status"),
    [
        ("param($a = 'é ’’ 日本'); $a; [pscustomobject]@{Size = 12} # done", ["é ’ 日本", "Size", "12"], 0),
        ("Write-Warning careful; sh -c 'echo é >&2; exit 7'", ["careful", "é"], 7),
        ("Read-Host name", ["NonInteractive"], 1),
        ("if (", ["Missing"], 1),
        ("'before'; exit 3", ["before"], 3),
    ],
)
def test_powershell(project, command, parts, status):
    require("pwsh")
    result = project.result_of(call("PowerShell", command=command), frontend=Listener("Yes"), mode="bypass")
    assert all(part in result for part in parts) and result.endswith(f"[Exit status {status}.]"), result
    assert "CLIXML" not in result and "\x1b" not in result


def test_a_line_that_changes_folder_gets_that_folders_environment(project, model):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / "app/.venv"], check=True)
    project.cli("trust")
    show = "python -c 'import sys; print(sys.prefix)'"
    project.run(bash(f"cd app && {show}"), bash(f"cd app; {show} | cat"), bash(f"cd app && ls && cd .. && {show}"))
    assert ["app/.venv" in result for result in model.results] == [True, True, False]
