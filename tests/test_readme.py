"""Every `lsp-agent` command that the README shows is run, in order, on a terminal, in the example project."""

import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from tests.support.model import say, write
from tests.support.terminal import Terminal, ctrl

TOP = Path(__file__).parents[1]
FIXES = {"itmes": "items", "+ order_number": "+ str(order_number)", "qty": "quantity"}


def shown_commands():
    """The arguments of each. The lines that install and test the project are run by `.ci/run`."""
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```", (TOP / "README.md").read_text()):
        for words in re.findall(r"(?m)(?:^|/bin/|[|&] )lsp-agent(?![\w-])([^#|&\n]*?)\)? *(?:[#|&].*)?$", block):
            yield shlex.split(words.replace("--model local", ""))  # tests/models/test_embedded.py runs that model


def fix_the_quoted_code(request):
    code = re.findall(r"(?ms)^```python\n.*?^```", str(request["messages"][-1]["content"]))[0]
    for wrong, right in FIXES.items():
        code = code.replace(wrong, right)
    return say(code)


def status_of(project, words):
    """Runs a command to its end. It accepts a change, and leaves a chat."""
    keys = {"Apply this change?": "a\n", "Ask for a change": ctrl("d")}
    with Terminal(project, *words) as terminal:

        def has_ended():
            for prompt in [each for each in keys if each in terminal.text]:
                terminal.type(keys.pop(prompt))
            return terminal.process.poll() is not None

        with suppress(AssertionError):  # the terminal closes when the command ends
            terminal.until(has_ended, 90)
        return terminal.process.wait(5), terminal.screen


def test_every_command_in_the_readme_works(project):
    shutil.copytree(TOP / "docs/example", project.root, dirs_exist_ok=True)
    project.git("init", "-q")
    project.git("add", ".")
    project.git("commit", "-qm", "Start")
    commands = list(shown_commands())
    assert [] in commands and ["fix"] in commands
    for number, words in enumerate(commands):
        project.model.script[:] = [fix_the_quoted_code] * 3 if "fix" in words else [write(f"{number}.md", "Note\n")]
        status, screen = status_of(project, words)
        assert status == 0, f"lsp-agent {shlex.join(words)}\n{screen}"
    assert "itmes" not in project.read("shop/receipt.py")
