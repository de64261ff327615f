"""A verdict without tests on a one-line change in any project, beside one run of the project's own checker.

    python -m tests.benchmarks.verdicts_project PROJECT FILE OLD NEW CHECKER...

A draft replaces the first OLD in FILE with NEW, in which `{n}` is a number that differs each time. An edit inside a
function's body needs less checking than one that other files can see, so time both. CHECKER should keep no cache, as
with `mypy --cache-dir=/dev/null`. Each figure is the median of five new processes, in which our caches are empty.

- cold: the first verdict, with nothing started.
- ready: the first verdict, once the checkers have started and seen the base, as they do while a model thinks.
- warm: the verdicts after that.
- memory: the peak of all processes that a cold verdict starts, plus what it adds to our own.

It also times a keystroke in an unrelated file, with 200 such proposals pending. Linux only.
"""

import asyncio
import compileall
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import lsp_agent
from lsp_agent.checks.checker import Checker
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace

RUNS = 5


def drafted(checker, path, edit, number=0):
    old, new = edit
    assert old in path.read_text()
    stage = Stage(checker.workspace, {})
    stage.write(path, path.read_text().replace(old, new.replace("{n}", str(number)), 1))
    return stage


async def timed(checker, path, edit, number=0):
    start = time.perf_counter()
    verdict = await checker.check(drafted(checker, path, edit, number), tests=False)
    assert verdict.state == "clean", verdict
    return time.perf_counter() - start


async def ready_and_warm(checker, path, edit):
    await checker.service.warm([path])
    ready, *warm = [await timed(checker, path, edit, number) for number in range(6)]
    return ready, median(warm)


async def keystroke(checker, path, edit):
    verdict = await checker.check(drafted(checker, path, edit), tests=False)
    views = [drafted(checker, path, edit, number) for number in range(200)]
    typed = checker.workspace.root / f"other{path.suffix}"
    for text in ("a", "ab"):  # the first keystroke also reads the drafts' words
        checker.workspace.buffers[typed], start = text, time.process_time()
        affected = sum(checker.may_affect(view, verdict, typed) for view in views)
    return f"{verdict.checkers}. A keystroke: {1000 * (time.process_time() - start):.0f} ms of CPU, {affected} rechecks"


def with_checker(work, root, path, edit):
    async def main():
        checker = Checker(Workspace(root, trusted=True), Settings(check_timeout=600))
        try:
            return await work(checker, path, edit)
        finally:
            await checker.close()

    with tempfile.TemporaryDirectory() as os.environ["LSP_AGENT_HOME"]:
        return asyncio.run(main())


def own_run(root, command):
    start = time.perf_counter()
    subprocess.run(command, cwd=root, capture_output=True)
    return time.perf_counter() - start


def resident_megabytes(pid):
    """Of a process and all its descendants."""
    with suppress(OSError, TypeError):  # it has ended
        own = int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
        children = [each for task in Path(f"/proc/{pid}/task").iterdir() for each in children_in(task)]
        return own + sum(map(resident_megabytes, children))
    return 0


def children_in(task):
    """A child that has not yet started its own program shares its parent's memory."""
    program = (task / "cmdline").read_bytes()
    return [
        pid for pid in (task / "children").read_text().split() if Path(f"/proc/{pid}/cmdline").read_bytes() != program
    ]


def in_new_process(function, *arguments, memory=False):
    """Returns the function's result, or else the most `memory` that it adds."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pid = pool.submit(os.getpid).result()
        idle = peak = resident_megabytes(pid)
        future = pool.submit(function, *arguments)
        while memory and not future.done():
            peak = max(peak, resident_megabytes(pid))
            time.sleep(0.002)
        result = future.result()
    return peak - idle if memory else result


def measure(root, path, edit, command):
    compileall.compile_dir(Path(lsp_agent.__file__).parent, quiet=1)  # as an install does
    change, rows = (root, path, edit), []
    for _ in range(RUNS):
        own, cold = in_new_process(own_run, root, command), in_new_process(with_checker, timed, *change)
        rows.append((own, cold, *in_new_process(with_checker, ready_and_warm, *change)))
    own, cold, ready, warm = map(median, zip(*rows, strict=True))
    print(
        f"{Path(command[0]).name}: {own:.2f} s; cold {cold / own:.2f}, ready {ready / own:.2f}, warm {warm / own:.2f}"
    )
    theirs = in_new_process(own_run, root, command, memory=True)
    ours = in_new_process(with_checker, timed, *change, memory=True)
    print(f"memory: {theirs:.0f} MB; cold {ours / theirs:.2f}")
    print(in_new_process(with_checker, keystroke, *change))


if __name__ == "__main__":
    project, file, old, new, *program = sys.argv[1:]
    measure(Path(project).resolve(), Path(project, file).resolve(), (old, new), program)
