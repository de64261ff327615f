"""What long tasks and large files cost: rounds of edit and command, a minified file, and checkpoints.

python -m tests.benchmarks.growth
"""

import asyncio
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from lsp_agent.workspace.checkpoints.checkpoints import Checkpoints
from lsp_agent.workspace.workspace import Workspace
from tests.support.model import ScriptedModel, bash, edit
from tests.support.project import Project

TEXT = "".join(f"value_{n:05} = compute({n}, 'some text here')\n" for n in range(5000))


@contextmanager
def scratch_project():
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        yield Project(Path(scratch).resolve(), model)
        model.shutdown()


def cost(files, turns):
    """The seconds, CPU seconds and peak megabytes of one `run --apply`."""
    with scratch_project() as project:
        project.write(files).model.script[:] = turns
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        started = time.perf_counter()
        _, status, usage = os.wait4(project.start("run", "--json", "--apply", "--allow", "Bash", "Go.", **quiet).pid, 0)
        assert status == 0
        return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def rounds(count):
    pairs = [(edit("f.txt", f"value_{n * 20:05} ", f"changed_{n} "), bash(f"touch made{n}")) for n in range(count)]
    return cost({"f.txt": TEXT}, [turn for pair in pairs for turn in pair])[0]


async def checkpoints(project):
    project.write({f"p{n // 2500}/d{n // 50}/f{n}.py": f"x = {n}\n" * 100 for n in range(100_000)})
    os.environ.update(project.env)
    for command in (["init", "-q"], ["add", "-A"], ["-c", "gc.auto=0", "commit", "-qm", "Start"], ["status"]):
        project.git(*command)
    started = time.perf_counter()
    project.git("status")
    print(f"100,000 files: git status {time.perf_counter() - started:.2f} s")
    taker = Checkpoints(Workspace(project.root))
    for which in ("first", "later"):
        started = time.perf_counter()
        checkpoint = await taker.take()
        project.write({"p0/d0/f0.py": which})
        assert len((await taker.changes_since(checkpoint)).back) == 1
        print(f"  before and after a {which} command {time.perf_counter() - started:.2f} s")


def main():
    few, many = rounds(10), rounds(80)
    print(f"Edit and command on {len(TEXT) // 1000} kB: 10 rounds {few:.1f} s, 80 rounds {many / few:.1f}x that")
    minified = "".join(f"function f{n}(a,b){{return a+b*{n}}};" for n in range(130_000))
    for kind, text in {"ASCII": minified, "with an emoji": f"/*😀*/{minified}"}.items():  # which takes 4x the memory
        _, cpu, megabytes = cost({"app.min.js": text}, [edit("app.min.js", "f60000(", "g60000(")])
        print(f"One edit in a minified file of {len(text) / 1e6:.0f} MB, {kind}: {cpu:.2f} s of CPU, {megabytes} MB")
    with scratch_project() as project:
        asyncio.run(checkpoints(project))


if __name__ == "__main__":
    main()
