"""Runs the commands on a page of the manual, on a terminal, and compares what they print with what the page shows."""

import re
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.model import call, edit, say
from tests.support.terminal import Terminal

TOP = Path(__file__).parents[2]
FIXES = {"itmes": "items", "+ order_number": "+ str(order_number)", "qty": "quantity"}
DISCOUNT = "    cents = item.cents * item.quantity\n    return cents * 9 // 10 if item.quantity >= 10 else cents\n"


def shown_commands(text, with_installs):
    """Each command in the page's blocks, with the output that is shown for it. `...` stands for any text."""
    for language, block in re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", text):
        if re.search("(pip|tool) install", block) and not with_installs:  # they download packages
            continue
        if language == "sh":
            yield from ((line, "...") for line in block.splitlines())
        else:
            yield from re.findall(r"(?ms)^\$ ([^\n]*)\n(.*?)(?=^\$ |\Z)", block)


def fix_the_quoted_code(request):
    code = re.findall(r"(?ms)^```python\n.*?^```", str(request["messages"][-1]["content"]))[0]
    for wrong, right in FIXES.items():
        code = code.replace(wrong, right)
    return say(code)


def script_for(words):
    if words[0] == "fix":
        return [fix_the_quoted_code] * 3
    return [
        call("Read", file_path="shop/items.py"),
        edit("shop/items.py", "    return item.cents * item.quantity\n", DISCOUNT),
        say("I added the discount."),
        edit("shop/items.py", ">= 10", "> 10"),
        say("Exactly ten items got the discount too. Now it starts at eleven."),
    ]


def run_agent(project, words):
    """Returns the exit status, and the screen at the question or else at the end. It answers "later"."""
    project.model.script[:] = script_for(words)
    asked = ""
    with Terminal(project, *words) as terminal:

        def answer_later():
            nonlocal asked
            if not asked and "[l]ater" in terminal.text:
                asked = terminal.screen
                terminal.type("l\n")
            return False

        if words[0] == "setup":  # the environment names the model
            for question, answer in (("A number or a name", ""), ("The API key", ""), ("[y]es / [n]o", "y")):
                terminal.expect(question)
                terminal.type(answer + "\r")
        with suppress(AssertionError):  # the terminal closes when the command ends
            terminal.until(answer_later, 120)
        return terminal.process.wait(5), asked or terminal.screen


def run_shell(project, line):
    """Returns what a line prints. The project moves to where the line leaves the shell."""
    done = subprocess.run(
        ["bash", "-c", f"{line} && pwd"], cwd=project.root, env=project.env, capture_output=True, text=True, check=True
    )
    *printed, folder = done.stdout.splitlines()
    project.root = Path(folder)
    return "\n".join(printed)


def follow(project, page, with_installs=False):
    """Runs a page's commands, and returns lsp-agent's subcommands with their exit statuses."""
    statuses = []
    for line, shown in shown_commands(page.read_text(), with_installs):
        program, *words = shlex.split(line)
        if program == "lsp-agent":
            status, screen = run_agent(project, words)
            statuses.append((words[0], status))
        else:
            screen = run_shell(project, line)
        pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
        assert re.fullmatch(pattern, screen.strip(), re.DOTALL), f"$ {line}\n{screen}"
    return statuses


def follow_first_session(project, with_installs=False):
    """Runs `start.md` as a user whom git knows. Returns the subcommands that failed, with their exit statuses."""
    (project.home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
    return [(name, status) for name, status in follow(project, TOP / "docs/start.md", with_installs) if status]
