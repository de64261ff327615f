"""The script that gives an editor a server of its own, on a tiny wheel that needs no download."""

import fcntl
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.project import require

SCRIPT = Path(__file__).parents[1] / "editors/install_server.py"


def wheel(folder, name, version, requires=""):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"def main():\n    print('{version}')\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name.replace('_', '-')} = {name}:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    return path


class Editor:
    def __init__(self, scratch):
        self.scratch, self.home = scratch, scratch / "Application Support/café"
        (scratch / "lock").write_text("addition==1\n")
        for version in "12":
            wheel(scratch, "addition", version)

    def start(self, version, requires="Provides-Extra: local\nRequires-Dist: addition; extra == 'local'\n"):
        source = wheel(self.scratch, "lsp_agent", version, requires)
        options = ["--home", self.home, "--build", version, "--source", source, "--lock", self.scratch / "lock"]
        offline = {"UV_OFFLINE": "1", "UV_FIND_LINKS": str(self.scratch), "UV_CACHE_DIR": str(self.scratch / "cache")}
        return subprocess.Popen(
            [sys.executable, "-I", SCRIPT, *options, "--uv", require("uv")],
            env={"PATH": os.environ["PATH"], "HOME": str(self.scratch), **offline},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def install(self, *arguments):
        with self.start(*arguments) as process:
            self.output = process.stdout.read()
            return process.wait()

    def run(self, program="bin/lsp-agent"):
        return subprocess.check_output([self.home / program], text=True).strip()


@pytest.fixture
def editor(tmp_path):
    return Editor(tmp_path)


def test_an_update_keeps_the_extras_at_their_locked_versions_and_one_earlier_build(editor):
    assert editor.install("1") == 0
    (editor.home / "1/extras.txt").write_text("local\n")
    assert [editor.install("2"), editor.install("3")] == [0, 0]
    assert (editor.run(), editor.run("3/bin/addition"), editor.run("2/bin/lsp-agent")) == ("3", "1", "2")
    assert not (editor.home / "1").exists()


def test_a_failed_update_says_why_and_leaves_the_earlier_server(editor):
    editor.install("1")
    assert editor.install("2", "Requires-Dist: addition>1\n") != 0
    assert "addition" in editor.output and editor.run() == "1" and not (editor.home / "2/ready").exists()


def test_a_whole_install_is_left_alone_and_one_whose_python_is_gone_is_made_again(editor):
    editor.install("1")
    assert editor.install("1") == 0 and "Installing" not in editor.output
    (editor.home / "1/bin/python").unlink()
    assert editor.install("1") == 0 and editor.run() == "1"


def test_it_waits_for_another_window_and_stops_when_its_input_closes(editor):
    editor.home.mkdir(parents=True)
    with open(editor.home / "lock", "ab") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        with editor.start("1") as process:
            assert "Waiting for another window" in process.stdout.readline()
            process.stdin.close()
            assert process.wait(30) == 130
    assert not (editor.home / "1").exists()
