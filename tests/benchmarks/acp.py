"""What `lsp-agent acp` adds to a round, beside `lsp-agent run`, against a scripted model that answers at once.

    ACP_MODULES=FOLDER/node_modules python -m tests.benchmarks.acp

The client is the protocol's TypeScript SDK, which `.ci/tools/acp.sh` installs. Its time is counted too.
"""

import tempfile
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.acp.driver import AcpEditor
from tests.support.model import ScriptedModel, call, edit
from tests.support.project import Project

ROUNDS, RUNS = 60, 5


def through_run(project, turns):
    project.run(*turns)


def through_acp(project, turns):
    with AcpEditor(project) as editor:
        editor.new()
        project.model.script[:] = turns
        prompt = [{"type": "text", "text": "Go."}]
        editor.order(request="session/prompt", params={"sessionId": editor.session, "prompt": prompt})
        for line in editor.process.stdout:  # unparsed, since this process also serves the model
            if line.startswith(('{"asked"', '{"result"', '{"error"')):
                break


def milliseconds(front_end, step):
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        names = [f"f{number}.txt" for number in range(ROUNDS)]
        text = "".join(f"line {row}\n" for row in range(100)) + "before\n"
        front_end(Project(Path(scratch).resolve(), model).write(dict.fromkeys(names, text)), list(map(step, names)))
        model.shutdown()
    assert len(model.arrivals) == ROUNDS + 1 and len(model.results) == ROUNDS
    return 1000 * median(later - earlier for earlier, later in pairwise(model.arrivals))


def main():
    jobs = {"read": lambda name: call("Read", file_path=name), "edit": lambda name: edit(name, "before", "after")}
    for job, step in jobs.items():
        pairs = [(milliseconds(through_run, step), milliseconds(through_acp, step)) for _ in range(RUNS)]
        run, acp = map(median, zip(*pairs, strict=True))
        print(f"{job} round: run {run:.2f} ms, acp {acp:.2f} ms, added {acp - run:.2f} ms")


if __name__ == "__main__":
    main()
