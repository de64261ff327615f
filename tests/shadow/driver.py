"""Runs shell commands in a shadow, and merges what they change, as the agent does."""

import asyncio
import functools
import subprocess
from contextlib import asynccontextmanager

from lsp_agent.process import children
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace
from tests.support.shadows import open_shadows


def in_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **named):
        asyncio.run(test(*arguments, **named))

    return run


class Driver:
    def __init__(self, shadow, view):
        self.shadow, self.view, self.root = shadow, view, view.workspace.root
        self.changes = None

    async def write(self, name, text):
        path = self.root / name
        await self.view.edit(lambda stage: stage.delete(path) if text is None else stage.write(path, text))

    async def run(self, script, *, confined=True, **options):
        """Runs it as a checker does, and returns its output."""
        command = ["bash", "-c", script]
        done = await self.shadow.run(self.view, command, cwd=self.root, confined=confined, merge_stderr=True, **options)
        self.done = done
        return done.stdout.decode()

    async def sh(self, script, *, confined=True):
        """Runs it as the agent does, and returns its output."""
        async with self.shadow.showing(self.view, confined=confined):
            child = await self.start(script, confined=confined)
            output, _ = await child.communicate()
            await children.end(child)
            await self.bring_back()
        return self.shadow.to_real(output).decode()

    async def start(self, script, *, confined=True):
        streams = {"stdin": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return await self.shadow.spawn(["bash", "-c", script], cwd=self.root, confined=confined, **streams)

    async def bring_back(self):
        (self.changes,) = await self.shadow.collect()
        ordered = sorted(self.changes.files, key=lambda change: change.after is not None)
        await self.view.edit(lambda stage: [stage.merge(*change) for change in ordered])

    def changed(self):
        """The last command's changes, by name."""
        return {self.view.workspace.name(path): after and after.data for path, _, after in self.changes.files}


@asynccontextmanager
async def driving(root, kind, **options):
    workspace = Workspace(root, trusted=True)
    async with open_shadows(workspace, kind, **options) as shadows:
        yield Driver(await shadows.get("test"), View(workspace))


def sh(project, script):
    """Runs a script on the real files, as the user would."""
    return subprocess.check_output(["sh", "-ec", script], cwd=project.root, env=project.env, text=True)


def commit(project):
    project.git("init", "-q")
    project.git("add", "-A")
    project.git("commit", "-qm", "first")
