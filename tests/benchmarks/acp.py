"""What `lsp-agent acp` adds to a round, beside `lsp-agent run`, against a scripted model that answers at once.

    ACP_MODULES=FOLDER/node_modules python -m tests.benchmarks.acp

Linux only. The client is the protocol's TypeScript SDK, which `.ci/tools/acp.sh` installs. The wall time includes the
client's; the processor time is the agent's alone, and is the one to go by on a busy machine.
"""

import os
import subprocess
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.acp.driver import AcpEditor
from tests.support.model import ScriptedModel, call, edit
from tests.support.project import Project, children_of

ROUNDS, RUNS = 60, 3


def through_run(project, use_script):
    with project.start(
        "run", "Go.", stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        use_script(run.pid)


def through_acp(project, use_script):
    with AcpEditor(project) as editor:
        editor.new()
        use_script(*children_of(editor.process.pid))
        prompt = [{"type": "text", "text": "Go."}]
        editor.order(request="session/prompt", params={"sessionId": editor.session, "prompt": prompt})
        for line in editor.process.stdout:  # unparsed, since this process also serves the model
            if line.startswith(('{"asked"', '{"result"', '{"error"')):
                break


def processor_seconds(pid):
    threads = os.listdir(f"/proc/{pid}/task")
    return sum(int(Path(f"/proc/{pid}/task/{each}/schedstat").read_text().split()[0]) for each in threads) / 1e9


def round_times(front_end, step):
    """The median round, in milliseconds of wall time and of processor time."""
    names, clocks = [f"f{number}.txt" for number in range(ROUNDS)], []

    def reply(pid, name, request):
        clocks.append((time.perf_counter(), processor_seconds(pid)))
        return step(name)

    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        text = "".join(f"line {row}\n" for row in range(100)) + "before\n"
        project = Project(Path(scratch).resolve(), model).write(dict.fromkeys(names, text))
        front_end(project, lambda pid: model.script.extend(partial(reply, pid, name) for name in names))
        model.shutdown()
    assert len(model.results) == ROUNDS
    return [1000 * median(b - a for a, b in pairwise(clock)) for clock in zip(*clocks, strict=True)]


def main():
    jobs = {"read": lambda name: call("Read", file_path=name), "edit": lambda name: edit(name, "before", "after")}
    for job, step in jobs.items():
        runs = [(round_times(through_run, step), round_times(through_acp, step)) for _ in range(RUNS)]
        for index, clock in enumerate(("wall", "processor")):
            run, acp = (median(pair[side][index] for pair in runs) for side in (0, 1))
            print(f"{job} round, {clock}: run {run:.2f} ms, acp {acp:.2f} ms, added {acp - run:.2f} ms")


if __name__ == "__main__":
    main()
