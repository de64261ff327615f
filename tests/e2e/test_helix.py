"""Real Helix in tmux, with the committed config and no plugin. The tests press keys and read the screen."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.model import call, edit, held, outside, say
from tests.support.project import eventually, require

CONFIG = Path(__file__).parents[2] / "editors/helix/languages.toml"
CODE = "FIRST = 1\n" + "".join(f"x{number} = {number}\n" for number in range(9)) + "LAST = 2\n"
# A theme in which only a menu's chosen row has a background.
THEME = '"ui.selection" = {}\n"ui.menu.selected" = { bg = "#010203" }\n'
CHOSEN = re.compile(r"\x1b\[48;2;1;2;3m ([^\x1b\n]*)")


class Helix:
    def __init__(self, project, socket):
        folder = project.home / ".config/helix"
        (folder / "themes").mkdir(parents=True)
        (folder / "themes/plain.toml").write_text(THEME)
        (folder / "config.toml").write_text('theme = "plain"\n')
        shutil.copy(CONFIG, folder)
        self._project, self._program = project, require("hx")
        self._tmux = [require("tmux"), "-u", "-f", os.devnull, "-S", socket]
        self._env = {**project.env, "PATH": f"{Path(sys.executable).parent}:{project.env['PATH']}"}

    def open(self, name):
        window = ["-x", "150", "-y", "50", "-c", self._project.root, "-e", "COLORTERM=truecolor"]
        self.tmux("new-session", "-d", *window, self._program, name)
        self.expect(" NOR ")

    def tmux(self, *arguments):
        return subprocess.check_output([*self._tmux, *arguments], env=self._env, text=True)

    @property
    def screen(self):
        return self.tmux("capture-pane", "-p")

    def press(self, keys):
        self.tmux("send-keys", "-l", keys)

    def escape(self):
        self.tmux("send-keys", "Escape")
        time.sleep(0.1)  # or it and the next key would be read as one, with Alt

    def type(self, start, text):
        self.press(start + text)
        self.expect(" INS ")
        self.escape()
        self.expect(" NOR ")

    def expect(self, text):
        self._until(lambda: text in self.screen, text)

    def choose(self, title):
        """Opens the code actions until `title` is among them, since servers take a while to start."""

        def offered():
            self.escape()
            self.press(" a")
            return any(time.sleep(0.05) or (self._chosen() and f" {title}" in self.screen) for _ in range(20))

        self._until(offered, title)
        self.expect(title)
        for _ in range(30):
            if (chosen := self._chosen()).startswith(title):
                return self.press("\r")
            self.tmux("send-keys", "Down")
            self._until(lambda: self._chosen() not in ("", chosen), "the next action")
        pytest.fail(f"{title!r} is not in the menu:\n{self.screen}")

    def saved(self, name):
        self.press(":write\r")
        self.expect(f"'{name}' written")
        return self._project.read(name)

    def _chosen(self):
        found = CHOSEN.search(self.tmux("capture-pane", "-p", "-e"))
        return found[1].strip() if found else ""

    def _until(self, condition, what):
        try:
            eventually(lambda: time.sleep(0.02) or condition())
        except AssertionError:
            pytest.fail(f"{what!r} never showed:\n{self.screen}")


@pytest.fixture
def helix(project):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        started = Helix(project, f"{folder}/tmux")
        yield started
        started.tmux("kill-server")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_ai_comment_typing_meanwhile_preview_partial_accept_and_undo(project, helix, ending):
    start = f"# ai: double both\n{CODE}".replace("\n", ending)
    slow = held(edit("a.py", "FIRST = 1", "FIRST = 2") + edit("a.py", "LAST = 2", "LAST = 4"))
    project.write({"a.py": start}).model.script[:] = [slow]
    helix.open("a.py")
    helix.choose("Do: double both")
    eventually(lambda: project.model.requests)
    helix.type("7Go", 'typed = "é😀"')
    slow.gate.set()
    helix.expect("2 hunks to review in a.py. No new errors")
    helix.type("7GA", "0")
    typed = start.replace("x4 = 4", f'x4 = 40{ending}typed = "é😀"')

    helix.press("]d k")
    helix.expect("LAST = [-2-]{+4+}")
    helix.choose("Preview")
    helix.expect("+FIRST = 2")
    helix.press("/\\+LAST\r")
    helix.choose("Accept this hunk")
    helix.press(":buffer-close\r")
    helix.expect("13  LAST = 4")
    assert project.read("a.py") == start
    assert helix.saved("a.py") == typed.replace("LAST = 2", "LAST = 4")

    helix.type("geo", "after = 1")
    helix.choose("Undo the agent's last change")
    helix.expect("13  LAST = 2")
    helix.press("gg")
    helix.choose("Accept this hunk")
    helix.expect("1  FIRST = 2")
    helix.press("u")
    helix.expect("1  # ai: double both")
    assert helix.saved("a.py") == f"{typed}after = 1{ending}"


def test_a_chat_asks_before_a_command_and_waits_for_the_save(project, helix):
    script = f"cp a.py copy.txt\necho second line >> copy.txt # {'wide ' * 40}the-end"
    project.write({"a.py": CODE}).model.script[:] = [
        edit("a.py", "LAST = 2", "LAST = 3"),
        outside(script),
        say("Copied."),
    ]
    helix.open("a.py")
    helix.choose("Open a chat")
    helix.expect("## You")
    helix.type("gei", "Change it, then copy it.")
    helix.choose("Send")
    helix.expect("Answer with a code action")
    helix.expect("●")
    helix.press("gg]d")
    helix.expect("Asked because")
    helix.choose("Read the whole question")
    helix.expect("+LAST = 3")
    assert "echo second line >> copy.txt" in helix.screen and "the-end" in helix.screen
    helix.choose("Yes")
    helix.expect("Save a.py")
    assert project.tree() == {"a.py": CODE.encode()}
    helix.press(":buffer-close\r:write-all\r")
    helix.expect("Copied.")
    assert project.read("copy.txt") == CODE.replace("LAST = 2", "LAST = 3") + "second line\n"

    helix.type("gei", "Thanks.")
    helix.choose("Send")
    helix.expect("Done.")
    assert project.model.told.startswith("Change it, then copy it.") and project.model.told.endswith("Thanks.")


def test_a_plan_is_read_and_a_question_takes_ticks_and_words(project, helix):
    options = [{"label": "Red", "description": "the warm one"}, "Green", "Blue"]
    asks = call("AskUserQuestion", questions=[{"question": "Which colours?", "options": options, "multiSelect": True}])
    project.model.script[:] = [asks, call("EnterPlanMode"), call("ExitPlanMode", plan="1. Mix\n2. Paint the shed")]
    project.write({"shed.chat.md": "Paint it.\n"})
    helix.open("shed.chat.md")
    helix.choose("Send")
    helix.choose("Read the whole question")
    helix.expect("the warm one")
    for number in "13":
        helix.press(f"/ \\] {number}\rF[;lrx")
    helix.type("gei", "and teal")
    helix.choose("Answer: Red Blue and teal")
    helix.expect("Go ahead with this plan?")
    helix.choose("Read the whole question")
    helix.expect("2. Paint the shed")
    helix.choose("Yes")
    eventually(lambda: len(project.model.requests) == 4)
    chosen, _, approved = project.model.results
    assert chosen == "Which colours?\nRed\nBlue\nand teal" and approved.startswith("The user approved")


def test_another_servers_error_is_fixed(project, helix):
    project.write({"a.py": "def total(items):\n    return sum(itemz)\n"})
    project.model.script[:] = [say("```py\ndef total(items):\n    return sum(items)\n```")]
    helix.open("a.py")
    helix.expect("●")
    helix.press("]d")
    helix.choose("Fix: ")
    helix.expect("1 hunk to review in a.py. Fixes")
    helix.choose("Accept all")
    helix.expect("2      return sum(items)")
