"""Ten small jobs in plain words, each judged by a hidden test, with tests in the verdict and without.

    python -m tests.benchmarks.open_tasks FOLDER --model local//PATH/FILE.gguf [--job NAME] [--tests on|off]

For a hosted model, add `--pass-env` with the name of its key. Results, with each run's events and diff, collect in
FOLDER, so a run goes on where the last one stopped. A job is solved if its hidden test and the project's original
tests all pass afterwards. They run the model's code unconfined.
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

from tests.support.project import COMMAND

DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
FILES, JOBS = DATA["files"], DATA["jobs"]
GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]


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


def run_agent(root, job, tests, options, env):
    """The events of one run, and whether it ended in time."""
    command = [*COMMAND, "run", "--json", "--apply", "--trust", "--model", options.model]
    command += ["--max-steps", str(options.max_steps)]
    if options.base_url:
        command += ["--base-url", options.base_url]
    command += ["--allow", "Tests"] if tests == "on" else ["--no-tests"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, job["prompt"]], cwd=root, env=env, **pipes) as agent:
        try:
            output, in_time = agent.communicate(timeout=options.seconds)[0], True
        except subprocess.TimeoutExpired:
            agent.terminate()  # so that it ends its model and its commands
            output, in_time = agent.communicate()[0], False
    if agent.returncode == 2:
        sys.exit(f"lsp-agent could not start, so nothing was measured. {output.decode()[-500:]}")
    return [json.loads(line) for line in output.splitlines()], in_time


def attempt(job, tests, options):
    root, home = options.folder / "shop", options.folder / "home"
    for folder in (root, home / ".local/state"):
        shutil.rmtree(folder, ignore_errors=True)
    home.mkdir(parents=True, exist_ok=True)
    write(root, FILES)
    limit = f"max_output_tokens = {options.max_output_tokens}\n" if options.max_output_tokens else ""
    write(home, {".config/lsp-agent/config.toml": limit})
    env = environment(home, options)

    def git(*arguments):
        return subprocess.check_output([*GIT, *arguments], cwd=root, env=env, text=True)

    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "Start")
    started = time.monotonic()
    events, in_time = run_agent(root, job, tests, options, env)
    seconds = time.monotonic() - started
    git("add", "-A")
    diff = git("diff", "--cached")
    result = next((event for event in reversed(events) if event["type"] == "result"), {})
    if passes(root, job, env):
        outcome = "solved"
    elif not in_time:
        outcome = "late"
    elif result.get("status") != "done":
        outcome = "failed"
    else:
        outcome = "wrong" if diff else "unchanged"
    spent = [event["usage"] for event in events if event["type"] == "usage"]
    return {
        "outcome": outcome,
        "verdict": (result.get("proposal") or {}).get("check"),
        "requests": len(spent),
        "tokens": sum(usage["input_tokens"] + usage["output_tokens"] for usage in spent),
        "seconds": seconds,
        "diff": diff,
        "events": events,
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
    parser.add_argument("--max-steps", type=int, default=20)
    parser.add_argument("--max-output-tokens", type=int, help="the limit for one reply")
    parser.add_argument("--seconds", type=float, default=600, help="the limit for one job")
    options = parser.parse_args(arguments)
    store = options.folder / "results.json"
    results = json.loads(store.read_text()) if store.exists() else {}
    found = {tests: [] for tests in ([options.tests] if options.tests else ["on", "off"])}
    for name in options.job or JOBS:
        for tests, outcomes in found.items():
            if (key := f"{options.model} {name} tests-{tests}") not in results:
                results[key] = attempt(JOBS[name], tests, options)
                store.write_text(json.dumps(results))
            outcomes.append(result := results[key])
            print(f"{name:14} tests {tests:4}{result['outcome']:10}{result['seconds']:4.0f} s", flush=True)
    for tests, outcomes in found.items():
        print(f"tests {tests}: {summary(outcomes)}")
    return found


if __name__ == "__main__":
    main()
