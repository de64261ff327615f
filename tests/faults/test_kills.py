"""SIGKILL at a random line of the code that applies, journals or indexes."""

import asyncio
import shutil
import signal
import subprocess
import sys
from random import Random

import pytest

from lsp_agent.agent.task import Task
from lsp_agent.index.index import Index
from lsp_agent.workspace.review.review import Review
from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace
from tests.faults.campaign import count, survivors
from tests.support.model import bash, call, patch
from tests.support.project import eventually

# It dies after so many lines of the given modules, or else says how many it ran.
DOOMED = """
import os, signal, sys, threading
from lsp_agent.cli.main import main

limit, modules, lines = int(sys.argv[1]), tuple(sys.argv[2].split()), 0

def trace(frame, event, _):
    global lines
    if frame.f_code.co_filename.endswith(modules) and frame.f_code.co_name[0] != "<":
        if (lines := lines + 1) == limit:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

def leave(status, leave=os._exit):
    print(lines, flush=True)
    leave(status)

os._exit = sys.exit = leave
threading.settrace(trace)
sys.settrace(trace)
del sys.argv[1:3]
main()
"""
BEFORE = {"a": b"1\n", "b": b"2\n"}
AFTER = {"a": b"one\n", "d/c": b"three\n"}
CHANGE = patch("*** Update File: a\n-1\n+one\n*** Delete File: b\n*** Add File: d/c\n+three\n")
WRITERS = "review/transaction.py review/review.py lsp_agent/storage.py"


def kills(project, times, prepare, modules, *arguments):
    """Yields after each kill, once no process is left."""

    def run(limit):
        for folder in (project.root, project.home):
            shutil.rmtree(folder)
            folder.mkdir()
        prepare()
        command = [sys.executable, "-P", "-c", DOOMED, str(limit), modules, *arguments]
        return subprocess.run(command, cwd=project.root, env=project.env, input=b"", capture_output=True, timeout=120)

    lines, random = int(run(0).stdout.split()[-1]), Random(0)
    while times:
        if run(random.randint(1, lines)).returncode == -signal.SIGKILL:  # the number of lines varies a little
            times -= 1
            eventually(lambda: not survivors(project))
            yield


@pytest.mark.parametrize("command", ["accept", "undo"])
def test_applying_is_all_or_nothing_and_can_be_gone_on_with(project, command):
    def prepare():
        project.write(BEFORE).act(CHANGE, mode="default" if command == "accept" else "accept-edits")

    for _ in kills(project, count(2, 50), prepare, WRITERS, command):
        review = Review(Workspace(project.root))
        asyncio.run(review.recover())
        if pending := review.proposals.pending():
            assert project.tree() == BEFORE
            asyncio.run(Review(review.workspace).accept(pending[0].id))
        if review.last_applied():
            assert project.tree() == AFTER
            asyncio.run(Review(review.workspace).undo())
        else:
            assert command == "undo"
        assert project.tree() == BEFORE


def test_a_conversation_can_be_resumed(project):
    def prepare():
        project.write(BEFORE).model.script[:] = [CHANGE, bash("cat a; sleep 60 &"), call("Read", file_path="a")]

    modules = f"conversation/journal.py workspace/proposals.py {WRITERS}"
    for _ in kills(project, count(2, 60), prepare, modules, "run", "--mode", "bypass", "Do it."):
        asked = project.model.requests[-1]["messages"] if len(project.model.script) < 3 else []
        summaries = project.session().store.summaries()
        assert summaries or not asked
        for summary in summaries:
            assert project.act(task=Task("Go on.", "Go on", summary.id)).status == "done"
            assert project.model.requests[-1]["messages"][: len(asked)] == asked
        assert project.tree() in ([AFTER] if len(asked) > 2 else [BEFORE, AFTER])


def test_the_index_is_whole_afterwards(project):
    def prepare():
        project.write({f"m{n}.py": f"def f{n}(): pass\n" + "# padding\n" * 170 for n in range(250)})
        project.model.script[:] = [call("CodebaseGraph", operation="workspaceSymbol", symbol="f")]

    async def symbols():
        index = Index(Workspace(project.root))
        return await index.symbols(View(index.workspace), "f", 1000)

    for _ in kills(project, count(1, 40), prepare, "index/stored/store.py index/stored/workers.py", "run", "Do it."):
        assert len(asyncio.run(symbols())) == 250
