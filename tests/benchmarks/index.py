"""The index beside a bare tree-sitter parse with tags, and beside ripgrep, on a project and on ten copies of it.

    pip install --no-deps --target PROJECT django==5.2
    python -m tests.benchmarks.index PROJECT

Linux only. Each figure is a median, from fresh processes with a scratch home.
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

RUNS = 3
SYMBOLS = ("QuerySet", "get_object_or_404", "slugify", "HttpResponseRedirect", "cached_property")


def peak_memory():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


async def timed(job):
    start = time.perf_counter()
    await job
    return time.perf_counter() - start


def parse_and_tag(root):
    import tree_sitter_python
    from tree_sitter import Language, Parser, Query, QueryCursor

    paths = list(root.rglob("*.py"))
    start = time.perf_counter()
    language = Language(tree_sitter_python.language())
    parser, tags = Parser(language), Query(language, tree_sitter_python.TAGS_QUERY)
    for path in paths:
        QueryCursor(tags).captures(parser.parse(path.read_bytes()).root_node)
    return {"parse": time.perf_counter() - start}


async def use_index(root, warm):
    from lsp_agent.index.context import outline, signatures_used
    from lsp_agent.index.index import Index
    from lsp_agent.workspace.view import View
    from lsp_agent.workspace.workspace import Workspace

    workspace = Workspace(root)
    index, view = Index(workspace), View(workspace)
    outlining = await timed(outline(index, view, "Make get_object_or_404 accept a manager", 1500))
    opening = await timed(index.symbols(view, SYMBOLS[0], 1))
    if not warm:
        await index.refresh()
        return {"cold": opening, "memory": peak_memory()}

    async def over_symbols(job):
        return median([await timed(job(name)) for name in SYMBOLS])

    def find(name):
        return index.ask(view, lambda snapshot: snapshot.definitions(name))

    async def find_after_write(name):
        small = next(each.path for each in await index.symbols(view, "get_object_or_404", 1))
        small.write_bytes(small.read_bytes())
        return await timed(find(name))

    path = next(each.path for each in await index.symbols(view, "ModelForm", 1))
    return {
        "outline": outlining,
        "reopen": opening,
        "find": await over_symbols(find),
        "references": await over_symbols(lambda name: index.references(view, name, 200)),
        "signatures": await over_symbols(lambda _: signatures_used(index, view, path, range(330, 380), 1500)),
        "after write": median([await find_after_write(name) for name in SYMBOLS]),
    }


def through_command_line(root):
    """How long a model waits for its first query: with no index, then with the one that that run left."""
    from tests.support.model import ScriptedModel, call

    figures = {}
    with ScriptedModel() as model, tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "LSP_AGENT_HOME": home, "LSP_AGENT_BASE_URL": model.url}
        command = [sys.executable, "-P", "-m", "lsp_agent", "run", "--model", "openai-compatible/scripted", "Find it."]
        for key in ("cli cold", "cli reopen"):
            model.script[:] = [call("CodebaseGraph", operation="goToDefinition", symbol=SYMBOLS[0])]
            subprocess.run(command, cwd=root, env=environment, input=b"", capture_output=True, check=True)
            assert f"class {SYMBOLS[0]}" in model.results[0]
            figures[key] = model.arrivals[-1] - model.arrivals[-2]
        model.shutdown()
    return figures


def measure(root):
    runs = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as home:
            environment, figures = {"PATH": os.environ["PATH"], "LSP_AGENT_HOME": home}, {}
            for step in ("parse", "cold", "warm"):
                figures |= json.loads(
                    subprocess.check_output([sys.executable, "-P", __file__, root, step], env=environment)
                )
        searches = []
        for name in SYMBOLS:
            start = time.perf_counter()
            subprocess.run(["rg", "-w", name, "."], cwd=root, stdout=subprocess.PIPE, check=True)
            searches.append(time.perf_counter() - start)
        runs.append(figures | through_command_line(root) | {"rg": median(searches)})
    return {key: median(run[key] for run in runs) for key in runs[0]}


def main(project):
    with tempfile.TemporaryDirectory() as scratch:
        for copy in range(10):
            shutil.copytree(project, f"{scratch}/copy{copy}")
        one, ten = measure(f"{scratch}/copy0"), measure(scratch)
    targets = {"cold": ("parse", 2), "reopen": ("parse", 1 / 4), "find": ("rg", 1 / 3)}
    targets |= {"cli cold": targets["cold"], "cli reopen": targets["reopen"]}
    print(f"{'':12}{'1x':>12}{'10x':>12}{'growth':>8}")
    for key in one:
        scale, unit = (1, "MiB") if key == "memory" else (1000, "ms")
        row = f"{key:12}{one[key] * scale:8.1f} {unit:3}{ten[key] * scale:8.1f} {unit:3}{ten[key] / one[key]:7.1f}x"
        if key in targets:
            peer, most = targets[key]
            row += f"   {one[key] / one[peer]:.2f} of {peer}; the target is {most:.2f}"
        print(row)


if __name__ == "__main__":
    place, step = Path(sys.argv[1]).resolve(), sys.argv[2:]
    if not step:
        main(place)
    else:
        print(
            json.dumps(parse_and_tag(place) if step == ["parse"] else asyncio.run(use_index(place, step == ["warm"])))
        )
