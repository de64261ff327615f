"""Our overhead beside Codex's and opencode's, against a scripted model that answers at once.

    npm install --prefix PEERS @openai/codex opencode-ai @opencode-ai/plugin
    python -m tests.benchmarks.peers PEERS

Linux only. Each agent gets an emptied environment and a scratch home.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from tests.support.editor import Editor
from tests.support.model import LoopbackModel, ScriptedModel, Turn, call, edit, held, say
from tests.support.project import Project, eventually

ROUNDS, RUNS = 30, 3
CODEX_SETTINGS = """
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}
model_providers.mock = {{ name = "mock", base_url = "{url}", wire_api = "responses" }}
[features]
""" + "".join(
    f"{name} = false\n"
    for name in ("plugins", "remote_plugin", "apps", "daemon_updates", "in_app_updates", "api_key_model_discovery")
)


class InstantModel(LoopbackModel):
    """Sends each body of `script` in turn, parsing nothing, and notes when requests come and replies go."""

    def __init__(self, script):
        self.script, self.log = script, []
        super().__init__()

    def reply(self, handler):
        if b'"tools"' not in handler.body:
            return 200, say("A title").body()
        self.log.append((handler.arrived, time.perf_counter(), handler.body))
        return 200, self.script.pop(0)


def responses_body(item):
    events = [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()


def shell_command(path):
    """`true`, made to differ each time so that no agent takes it for a loop. The last one shows that they ran."""
    return f"true {path.stem}" if path.stem != f"f{ROUNDS - 1}" else f"cat {path}"


class Ours:
    name = "lsp-agent"

    def step(self, job, path):
        if job == "shell":
            return call("Bash", command=shell_command(path)).body()
        return {"read": call("Read", file_path=str(path)), "edit": edit(str(path), "before", "after")}[job].body()

    def last(self):
        return say("Done.").body()

    def prepare(self, home, url):
        flags = ["--apply", "--model", "openai-compatible/mock", "--base-url", url]
        return [Path(sys.executable).with_name("lsp-agent"), "run", *flags, "Go."], {}


class Codex:
    def __init__(self, peers, native):
        self.name = "Codex, native" if native else "Codex, installed"
        binary = next(path for path in peers.glob("node_modules/@openai/codex-*/**/codex") if path.is_file())
        self.command = [binary if native else peers / "node_modules/.bin/codex", "exec", "-m", "gpt-5.5"]
        self.command += ["-s", "danger-full-access" if native else "workspace-write", "Go."]

    def step(self, job, path):
        if job != "edit":
            command = shell_command(path) if job == "shell" else f"cat {path}"
            item = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command})}
        else:
            patch = f"*** Begin Patch\n*** Update File: {path.name}\n@@\n-before\n+after\n*** End Patch\n"
            item = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
        return responses_body({**item, "call_id": path.stem})

    def last(self):
        return responses_body(
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        )

    def prepare(self, home, url):
        (home / ".codex").mkdir(exist_ok=True)
        (home / ".codex/config.toml").write_text(CODEX_SETTINGS.format(url=url))
        return self.command, {}


class Opencode(Ours):
    name = "opencode"

    def __init__(self, peers):
        self.peers = peers

    def step(self, job, path):
        if job == "shell":
            return call("bash", command=shell_command(path), description="Does nothing").body()
        change = {"oldString": "before", "newString": "after"} if job == "edit" else {}
        return call(job, filePath=str(path), **change).body()

    def prepare(self, home, url):
        folder = home / ".config/opencode"
        if not folder.exists():  # or it would install its plugin package at each start
            folder.mkdir(parents=True)
            (folder / "node_modules").symlink_to(self.peers / "node_modules")
            for name in ("package.json", "package-lock.json"):
                shutil.copy(self.peers / name, folder)
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url}, "models": {"mock": {}}}
        (folder / "opencode.json").write_text(json.dumps({"provider": {"mock": provider}}))
        quiet = {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")}
        return [self.peers / "node_modules/.bin/opencode", "run", "--pure", "-m", "mock/mock", "Go."], quiet


def measure(agent, job, home):
    root = Path(tempfile.mkdtemp(dir=home))
    paths = [root / f"f{number}.txt" for number in range(ROUNDS)]
    for path in paths:
        path.write_text("".join(f"line {row} of {path.stem}\n" for row in range(100)) + "before\n")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    with InstantModel([*(agent.step(job, path) for path in paths), agent.last()]) as model:
        command, more = agent.prepare(home, model.url)
        env = {"PATH": os.environ["PATH"], "HOME": str(home), "PWD": str(root), **more}
        started = time.perf_counter()
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen(command, cwd=root, env=env, **quiet)
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / 1024
        model.shutdown()
    worked = all("after" in p.read_text() for p in paths) if job == "edit" else b"line 99 of f29" in model.log[-1][2]
    assert worked and len(model.log) == ROUNDS + 1, f"{agent.name} did not do the {job} job"
    return {
        f"{job} round, ms": 1000 * median(later[0] - earlier[1] for earlier, later in pairwise(model.log)),
        "cold start, ms": 1000 * (model.log[0][0] - started),
        "first request, kB": len(model.log[0][2]) / 1000,
        "largest process, MiB": peak,
    }


def editor_latencies(scratch):
    """From a command to its first request, and code actions while a task reads and edits a large file."""
    with ScriptedModel() as model:
        project = Project(Path(tempfile.mkdtemp(dir=scratch)), model)
        project.write({"big.txt": "".join(f"line <{row}>\n" for row in range(20_000))})
        editor = Editor(project).open("big.txt")
        editor.actions("big.txt", 0)
        started = time.perf_counter()
        editor.run()
        first = model.arrivals[0] - started
        busy: list[Turn] = [edit("big.txt", f"<{row * 100}>", "changed") for row in range(100)]
        model.script[:] = [*busy, last := held(say("Done."))]
        editor.command("run", prompt="Go.")
        waits = []
        while model.script:
            started = time.perf_counter()
            editor.actions("big.txt", 5)
            waits.append(time.perf_counter() - started)
            time.sleep(0.005)
        last.gate.set()
        eventually(lambda: editor.marks("big.txt"))
        editor.close()
        model.shutdown()
    return {
        "editor command to first request, ms": 1000 * first,
        "code actions during a task, median ms": 1000 * median(waits),
        "code actions during a task, 95th percentile ms": 1000 * sorted(waits)[len(waits) * 95 // 100],
    }


def medians(samples):
    return {key: median(each[key] for each in samples if key in each) for sample in samples for key in sample}


def main(peers):
    agents = [Ours(), Codex(peers, native=True), Codex(peers, native=False), Opencode(peers)]
    samples = {agent.name: [] for agent in agents}
    with tempfile.TemporaryDirectory(dir=Path.home()) as scratch:  # Codex refuses a home in the system's temp folder
        for _ in range(RUNS):
            for agent in agents:
                (home := Path(scratch, str(agents.index(agent)))).mkdir(exist_ok=True)
                samples[agent.name] += [measure(agent, job, home) for job in ("read", "edit", "shell")]
        editor = medians([editor_latencies(scratch) for _ in range(RUNS)])
    table = {name: medians(found) for name, found in samples.items()}
    print(f"{'':22}", *(f"{name:>17}" for name in table), "  ours / best peer")
    for key, ours in table["lsp-agent"].items():
        best = min(row[key] for name, row in table.items() if name != "lsp-agent")
        print(f"{key:22}", *(f"{row[key]:17.1f}" for row in table.values()), f"{ours / best:18.2f}")
    for key, value in editor.items():
        print(f"{key}: {value:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
