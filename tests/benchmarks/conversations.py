"""What a long conversation costs, through `lsp-agent run`: a late round against an early one, and a resume.

python -m tests.benchmarks.conversations
"""

import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from lsp_agent.conversation.journal import create_journal, read_records
from lsp_agent.conversation.records import Prefix
from tests.benchmarks.peers import InstantModel
from tests.support.model import call, edit, say
from tests.support.project import Project

ROUNDS, RECORDS, RUNS = 500, 10_000, 7


def read(name, number):
    return call("Read", file_path=name, offset=1 + number // 20, limit=10)


def change(name, number):
    return edit(name, "first", f"{number}\nfirst")


# The call, how many files it goes round, and how many lines each has.
JOBS = {
    "read": (read, 20, 200),
    "edit 20 files of 200 lines": (change, 20, 200),
    "edit a new file of 10 lines": (change, ROUNDS + 10, 10),
    "edit a new file of 200 lines": (change, ROUNDS + 10, 200),
}


def files(project, count, lines):
    names = [f"f{number}.txt" for number in range(count)]
    project.write(dict.fromkeys(names, "first\n" + "".join(f"line {row} of a file\n" for row in range(lines))))
    return names


def run(project, turns, *flags):
    """When it started, and when each request came and its reply went."""
    project.model.script[:] = [turn.body() for turn in [*turns, say("Done.")]]
    project.model.log.clear()
    started = time.perf_counter()
    assert project.start("run", *flags, "Go.", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).wait() == 0
    return started, project.model.log


def rounds(project, step, count, lines):
    """The median of the 20 rounds around each, in the best of three runs."""
    names, runs = files(project, count, lines), []
    for _ in range(3):
        _, log = run(project, [step(names[n % count], n) for n in range(ROUNDS + 10)], "--max-steps", "1000")
        gaps = [later[0] - earlier[1] for earlier, later in pairwise(log)]
        runs.append([median(gaps[middle - 10 : middle + 10]) for middle in (20, ROUNDS)])
    return [min(times) for times in zip(*runs, strict=True)]


def resume(project):
    """The time to the first request. The journal is one real turn over and over, and all of it is sent."""
    run(project, [read(name, 0) for name in files(project, 9, 10)])
    (path,) = project.home.rglob("*.jsonl")
    turn = read_records(path)
    prefix = next(record for record in turn if isinstance(record, Prefix))
    turn.remove(prefix)
    records = [prefix, *turn * (RECORDS // len(turn) + 1)]
    cold, resumed = [], []
    for _ in range(RUNS):
        create_journal(path, project.root, records)
        for times, flags in ((cold, ()), (resumed, ("--resume", path.stem))):
            started, log = run(project, [], "--context-window", "1000000", *flags)
            times.append(log[0][0] - started)
    return median(cold), median(resumed)


def main():
    measures = {
        f"{name}: round 20, round {ROUNDS}": lambda project, job=job: rounds(project, *job)
        for name, job in JOBS.items()
    }
    measures[f"a cold start, a resume of {RECORDS:,} records"] = resume
    for name, measure in measures.items():
        with tempfile.TemporaryDirectory() as scratch, InstantModel([]) as model:
            small, large = measure(Project(Path(scratch).resolve(), model))
            model.shutdown()
        print(f"{name:52} {small * 1000:7.1f} ms {large * 1000:7.1f} ms   ratio {large / small:.1f}")


if __name__ == "__main__":
    main()
