"""Ten small jobs in plain words, each judged by a hidden test, with tests in the verdict and without.

    python -m tests.benchmarks.open_tasks FOLDER --model local//PATH/FILE.gguf [--job NAME] [--tests on|off]

For a hosted model, add `--pass-env` with the name of its key. Results, with each run's events and diff, collect in
FOLDER, so a run goes on where the last one stopped. A job is solved if its hidden test and the project's original
tests all pass afterwards. They run the model's code unconfined.

`--opencode PEERS` adds opencode, installed as `peers.py` says, with the same limits. It needs `--base-url`: a Chat
Completions server that takes no key and parses tool calls itself. Neither agent may run commands of its own.
With `--base-url`, the model's name must state its size, as `SmolLM3-3B` does, or it gets no help as a small model.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from statistics import median
from typing import NamedTuple

from lsp_agent.models.presets import UNKNOWN_WINDOW
from tests.benchmarks.peers import Opencode
from tests.support.project import COMMAND

DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
FILES, JOBS = DATA["files"], DATA["jobs"]
GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]


class Run(NamedTuple):
    events: list
    in_time: bool
    is_done: bool
    tokens: list  # of each request
    verdict: dict | None = None


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def passes(root, job, env=None):
    """Whether the hidden test passes, and the original tests, whatever the agent has done to those."""
    write(root, {"judge/test_hidden.py": job["hidden"], "judge/test_original.py": FILES["tests/test_shop.py"]})
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider"]
    env = {**(env or os.environ), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    try:
        return not subprocess.run([*command, "judge"], cwd=root, env=env, capture_output=True, timeout=60).returncode
    except subprocess.TimeoutExpired:
        return False


def environment(home, options):
    """Only what the run needs. The project's Python is this one, which has pytest."""
    env = {name: os.environ[name] for name in options.pass_env}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return env | {"PATH": path, "VIRTUAL_ENV": sys.prefix, "HOME": str(home), "LANG": "C.UTF-8"}


def events_of(command, root, env, seconds):
    """The JSON events of one run, its exit status, and whether it ended in time."""
    with subprocess.Popen(command, cwd=root, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as agent:
        try:
            output, in_time = agent.communicate(timeout=seconds)[0], True
        except subprocess.TimeoutExpired:
            agent.terminate()  # so that it ends its model and its commands
            output, in_time = agent.communicate()[0], False
    return [json.loads(line) for line in output.splitlines()], agent.returncode, in_time


def run_ours(root, job, tests, options, env):
    limit = f"max_output_tokens = {options.max_output_tokens}\n" if options.max_output_tokens else ""
    write(Path(env["HOME"]), {".config/lsp-agent/config.toml": limit})
    command = [*COMMAND, "run", "--json", "--apply", "--trust", "--model", options.model]
    command += ["--max-steps", str(options.max_steps)]
    if options.base_url:
        command += ["--base-url", options.base_url]
    if options.opencode:
        command += ["--disallowed-tools", "Bash"]
    command += ["--allow", "Tests"] if tests == "on" else ["--no-tests"]
    events, status, in_time = events_of([*command, job["prompt"]], root, env, options.seconds)
    if status == 2:
        sys.exit(f"lsp-agent could not start, so nothing was measured. {events[-1:]}")
    result = next((event for event in reversed(events) if event["type"] == "result"), {})
    spent = [event["usage"] for event in events if event["type"] == "usage"]
    tokens = [usage["input_tokens"] + usage["output_tokens"] for usage in spent]
    return Run(events, in_time, result.get("status") == "done", tokens, (result.get("proposal") or {}).get("check"))


def run_opencode(root, job, options, env):
    home = Path(env["HOME"])
    _, quiet = Opencode(options.opencode).prepare(home, options.base_url)
    file = home / ".config/opencode/opencode.json"
    settings = json.loads(file.read_text())
    limit = {"context": UNKNOWN_WINDOW, "output": options.max_output_tokens or 0}  # 0 is its own default
    settings["provider"]["mock"]["models"] = {"mock": {"id": options.model.partition("/")[2], "limit": limit}}
    settings["agent"] = {"build": {"steps": options.max_steps}}
    settings["permission"] = {"bash": "deny", "webfetch": "deny"}  # it would run them unconfined
    file.write_text(json.dumps(settings))
    program = min(options.opencode.glob("node_modules/opencode-*/bin/opencode"))
    command = [program, "run", "--pure", "--format", "json", "--title", "Job", "-m", "mock/mock", job["prompt"]]
    events, status, in_time = events_of(command, root, env | quiet | {"PWD": str(root)}, options.seconds)
    if in_time and not events:
        sys.exit("opencode could not start, so nothing was measured.")
    tokens = [event["part"]["tokens"].get("total", 0) for event in events if event["type"] == "step_finish"]
    return Run(events, in_time, status == 0, tokens)


def attempt(job, column, options):
    """`column` is `opencode`, or says whether lsp-agent's tests are `on` or `off`."""
    root, home = options.folder / "shop", options.folder / "home"
    for folder in (root, home / ".local/state"):
        shutil.rmtree(folder, ignore_errors=True)
    home.mkdir(parents=True, exist_ok=True)
    write(root, FILES)
    env = environment(home, options)

    def git(*arguments):
        return subprocess.check_output([*GIT, *arguments], cwd=root, env=env, text=True)

    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "Start")
    started = time.monotonic()
    run = run_opencode(root, job, options, env) if column == "opencode" else run_ours(root, job, column, options, env)
    seconds = time.monotonic() - started
    git("add", "-A")
    diff = git("diff", "--cached")
    if passes(root, job, env):
        outcome = "solved"
    elif not run.in_time:
        outcome = "late"
    elif not run.is_done:
        outcome = "failed"
    else:
        outcome = "wrong" if diff else "unchanged"
    return {
        "outcome": outcome,
        "verdict": run.verdict,
        "requests": len(run.tokens),
        "tokens": sum(run.tokens),
        "seconds": seconds,
        "diff": diff,
        "events": run.events,
    }


def summary(results):
    outcomes = [each["outcome"] for each in results]
    counts = ", ".join(f"{outcomes.count(name)} {name}" for name in ("solved", "wrong", "unchanged", "failed", "late"))
    misled = sum(each["outcome"] == "wrong" and (each["verdict"] or {}).get("state") == "clean" for each in results)
    costs = ", ".join(f"{median(each[key] for each in results):.0f} {key}" for key in ("requests", "tokens", "seconds"))
    tested = sum(bool((each["verdict"] or {}).get("tests")) for each in results)
    return f"{counts}; {tested} verdicts ran tests; {misled} wrong under a clean verdict; median {costs}"


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--pass-env", action="append", default=[])
    parser.add_argument("--job", action="append", choices=JOBS, help="only this job; repeatable")
    parser.add_argument("--tests", choices=["on", "off"], help="only with tests in the verdict, or only without")
    parser.add_argument("--opencode", metavar="PEERS", type=lambda name: Path(name).resolve())
    parser.add_argument("--max-steps", type=int, default=20)
    parser.add_argument("--max-output-tokens", type=int, help="the limit for one reply")
    parser.add_argument("--seconds", type=float, default=600, help="the limit for one job")
    options = parser.parse_args(arguments)
    if options.opencode and not options.base_url:
        parser.error("--opencode needs --base-url")
    store = options.folder / "results.json"
    results = json.loads(store.read_text()) if store.exists() else {}
    titles = {tests: f"tests {tests}" for tests in ([options.tests] if options.tests else ["on", "off"])}
    if options.opencode:
        titles["opencode"] = "opencode"
    found = {column: [] for column in titles}
    for column, title in titles.items():  # one agent at a time, so that the server keeps its prompt cached
        for name in options.job or JOBS:
            if (key := f"{options.model} {name} {title}") not in results:
                results[key] = attempt(JOBS[name], column, options)
                store.write_text(json.dumps(results))
            found[column].append(result := results[key])
            print(f"{name:14} {title:10}{result['outcome']:10}{result['seconds']:4.0f} s", flush=True)
    for column, title in titles.items():
        print(f"{title}: {summary(found[column])}")
    return found


if __name__ == "__main__":
    main()
