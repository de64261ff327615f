"""A verdict without tests on a one-line change in any project, beside one run of the project's own checker.

    python -m tests.benchmarks.verdicts_project PROJECT FILE LINE CHECKER...

LINE is appended to FILE, in a draft. CHECKER should keep no cache, as with `mypy --cache-dir=/dev/null`. It also times
a keystroke in an unrelated file, with 200 such proposals pending. Linux only.
"""

import asyncio
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from lsp_agent.checks.checker import Checker
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace


def cpu_seconds():
    """Ours, and that of the children that have ended."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def drafted(checker, path, line):
    stage = Stage(checker.workspace, {})
    stage.write(path, f"{path.read_text()}{line}\n")
    return stage


async def timed(checker, path, line):
    start = time.perf_counter()
    verdict = await checker.check(drafted(checker, path, line), tests=False)
    return time.perf_counter() - start, verdict


async def measure(root, path, line, command):
    start, cpu = time.perf_counter(), cpu_seconds()
    subprocess.run(command, cwd=root, capture_output=True)
    once, once_cpu = time.perf_counter() - start, cpu_seconds() - cpu
    print(f"{command[0]} once: {once:.2f} s, {once_cpu:.2f} s of CPU")

    checker, cpu = Checker(Workspace(root, trusted=True), Settings(check_timeout=600)), cpu_seconds()
    cold, verdict = await timed(checker, path, line)
    await checker.close()
    print(f"cold: {cold / once:.2f}x, {(cpu_seconds() - cpu) / once_cpu:.2f}x the CPU. {verdict}")

    checker = Checker(checker.workspace, checker.settings)
    _, *warm = [(await timed(checker, path, f"{line} {number}"))[0] for number in range(6)]
    print(f"warm: {median(warm) / once:.2f}x")

    views, typed = [drafted(checker, path, f"{line} {number}") for number in range(200)], root / f"other{path.suffix}"
    for text in ("a", "ab"):  # the first keystroke also reads the drafts' words
        checker.workspace.buffers[typed], start = text, time.process_time()
        affected = sum(checker.may_affect(view, verdict, typed) for view in views)
        print(f"a keystroke: {1000 * (time.process_time() - start):.0f} ms of CPU, {affected} rechecks")
    await checker.close()


if __name__ == "__main__":
    project, file, appended, *program = sys.argv[1:]
    with tempfile.TemporaryDirectory() as os.environ["LSP_AGENT_HOME"]:
        asyncio.run(measure(Path(project).resolve(), Path(project, file).resolve(), appended, program))
