"""A scratch project, with the real command line and the real core to run in it."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import aclosing
from functools import partial
from pathlib import Path

import pytest

from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.session.live_settings import SettingsSource
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task
from lsp_agent.service.service import Service
from lsp_agent.settings.load import load_configuration
from lsp_agent.tools.catalogue import built_in_tools
from lsp_agent.workspace.workspace import Workspace

RUSTUP_HOME = Path(os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"))
COMMAND = [sys.executable, "-P", "-m", "lsp_agent"]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def require(program):
    """A real program's path. Without it the test is skipped, except in CI."""
    found = shutil.which(program)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def children_of(pid):
    rows = subprocess.check_output(["ps", "-Aww", "-o", "ppid=,pid=,args="], text=True).splitlines()
    return {int(row[1]): row[2] for line in rows if (row := line.split(None, 2))[0] == str(pid)}


class Listener:
    """A front end that keeps what it hears, and gives the same answer to every question."""

    def __init__(self, answer=None):
        self.answer, self.events, self.questions = answer, [], []

    def emit(self, event):
        self.events.append(event)

    async def ask(self, question):
        self.questions.append(question)
        return question.read(self.answer)


class Project:
    def __init__(self, scratch: Path, model):
        self.root, self.home, self.model = scratch / "café project", scratch / "home", model
        self.root.mkdir()
        self.home.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "LSP_AGENT_HOME": str(self.home / "agent"),
            "LSP_AGENT_MODEL": "openai-compatible/scripted",
            "LSP_AGENT_BASE_URL": model.url,
            "OLLAMA_HOST": model.url.removesuffix("/v1"),  # so that nothing looks for a real one
        }
        if RUSTUP_HOME.is_dir():  # rustup would look for its toolchains in the empty home folder
            self.env["RUSTUP_HOME"] = str(RUSTUP_HOME)
        if sys.platform == "win32":
            self.env |= {
                name: os.environ[name]
                for name in ("SYSTEMROOT", "PATHEXT", "TEMP", "COMSPEC", "PROCESSOR_ARCHITECTURE")
            }
            self.env["USERPROFILE"] = str(self.home)

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def tree(self):
        names = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {name.as_posix(): (self.root / name).read_bytes() for name in names if ".git" not in name.parts}

    def git(self, *arguments, cwd=None):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=cwd or self.root, env=self.env, text=True)

    def cli(self, *arguments, stdin=b""):
        done = subprocess.run(
            [*COMMAND, *arguments], cwd=self.root, env=self.env, input=stdin, capture_output=True, timeout=120
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert "internal error" not in done.stdout + done.stderr, done.stdout + done.stderr
        if "--json" in arguments and done.stdout:
            done.events = [json.loads(line) for line in done.stdout.rstrip("\n").split("\n")]
            done.result = done.events[-1]
        return done

    def start(self, *arguments, **options):
        return subprocess.Popen([*COMMAND, *arguments], cwd=self.root, env=self.env, **options)

    def run(self, *turns, flags=()):
        """`lsp-agent run --json` against a script."""
        self.model.script[:] = turns
        return self.cli("run", "--json", *flags, "Do it.")

    def session(self, catalogue=None, **settings):
        source = SettingsSource(partial(load_configuration, self.root, source="settings"))
        session = Session(Workspace(self.root), catalogue or built_in_tools(), source)
        session.config.override(**settings)
        return session

    def service(self, **settings):
        service = Service(Workspace(self.root))
        service.setup.override(**settings)
        return service

    def act(self, *turns, task=None, frontend=None, catalogue=None, **settings):
        """The same in this process, which is quicker. It applies the change unless given another `mode`."""
        self.model.script[:] = turns

        async def main():
            async with aclosing(self.session(catalogue, **{"mode": "accept-edits", **settings})) as session:
                return await run_task(session, task or Task("Do it.", "Do it"), frontend or Listener())

        return asyncio.run(main())

    def result_of(self, *turns, **options):
        """What the model is told about its last call."""
        self.act(*turns, **options)
        return self.model.results[-1]
