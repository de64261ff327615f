"""`lsp-agent fix` beside Aider, with one real model, on errors seeded into public packages that have tests.

    python -m tests.benchmarks.fixes FOLDER --model local/FILE.gguf [--aider PROGRAM] [--count 40] [--practice]

For a hosted model, add `--aider-model` (Aider's name for it) and `--pass-env` (its key). Results collect in FOLDER, so
a run goes on where the last one stopped. Tune prompts only with `--practice`, which uses other packages.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from statistics import median

from lsp_agent.models.local.model import OPTIONS
from tests.benchmarks.seeded_errors import MEASURED, PRACTICE, seeded
from tests.support.project import COMMAND

SECONDS = 300  # for one error; Aider needs more on a slow server
AIDER_FLAGS = ["--yes-always", "--no-auto-commits", "--no-gitignore", "--no-pretty", "--no-check-update"]
AIDER_FLAGS += ["--no-analytics", "--no-show-model-warnings", "--no-suggest-shell-commands", "--no-detect-urls"]
AIDER_FLAGS += ["--no-show-release-notes"]


def output_of(command, case, env):
    try:
        return subprocess.run(
            command, cwd=case.package.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS
        ).stdout.decode()
    except subprocess.TimeoutExpired as late:
        return (late.stdout or b"").decode()


def ours(options, case, env):
    """Requests, tokens and what it printed."""
    command = [*COMMAND, "fix", "--apply", "--json", "--since", "HEAD", "--model", options.model]
    output = output_of(command, case, env)
    events = [json.loads(line) for line in output.splitlines()]
    spent = [event["usage"] for event in events if event["type"] == "usage"]
    return len(spent), sum(usage["input_tokens"] + usage["output_tokens"] for usage in spent), output


def aider(options, case, env):
    """It is handed the file and the checker's words, which we have to find for ourselves."""
    message = "Fix this error:\n" + "\n".join(case.errors)
    # Or a header that mentions AUTHORS has it drop its edit, add that file and ask again.
    (ignored := options.folder / "aiderignore").write_text("*\n!*/\n!*.py\n")
    flags = [*AIDER_FLAGS, *options.aider_flags, "--aiderignore", ignored]
    command = [options.aider, *flags, "--message", message, case.name]
    output = output_of(command, case, env)
    counts = re.findall(r"Tokens: ([\d.]+k?) sent.*?([\d.]+k?) received", output)
    # Of a reply that was cut off it gives only its own estimate, which holds the reply too.
    counts += [(count.replace(",", ""),) for count in re.findall(r"Input tokens: ~([\d,]+)", output)]
    return len(counts), round(sum(float(count.replace("k", "e3")) for pair in counts for count in pair)), output


@contextmanager
def embedded_for_aider(file, folder):
    """Its flags. Knowing the model's limits keeps it from looking them up on the web."""
    command = [sys.executable, "-m", "lsp_agent.models.local.worker", file, "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as worker:
        ready = next(event for line in worker.stdout if "url" in (event := json.loads(line)))
        limits = {"max_input_tokens": ready["window"], "max_output_tokens": ready["window"], "mode": "chat"}
        (metadata := folder / "metadata.json").write_text(json.dumps({"openai/embedded": limits}))
        (settings := folder / "settings.yml").write_text(
            json.dumps([{"name": "aider/extra_params", "extra_params": OPTIONS}])
        )
        yield [
            *("--model", "openai/embedded", "--model-metadata-file", metadata, "--model-settings-file", settings),
            *("--openai-api-base", ready["url"], f"--openai-api-key={ready['key']}"),
        ]


def attempt(agent, options, case, env):
    with case.in_place():
        seed, started = case.package.git("diff"), time.monotonic()
        requests, tokens, output = agent(options, case, env)
        seconds = time.monotonic() - started
        errors, failures = case.package.new_errors(), case.package.new_failures()
        diff = case.package.git("diff")
    worse = len(errors) > len(case.errors) or failures > case.failures
    outcome = "worse" if worse else "fixed" if not (errors or failures) else "left" if diff == seed else "altered"
    costs = {"requests": requests, "tokens": tokens, "seconds": seconds}
    return {"outcome": outcome, **costs, "diff": diff, "output": output}


def report(name, results):
    outcomes = [each["outcome"] for each in results]
    costs = ", ".join(f"{median(each[key] for each in results):.0f} {key}" for key in ("requests", "tokens", "seconds"))
    counts = ", ".join(f"{outcomes.count(outcome)} {outcome}" for outcome in ("fixed", "left", "altered", "worse"))
    print(f"{name}: {counts}; {sum(each['seconds'] >= SECONDS for each in results)} out of time; median {costs}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--model", required=True)
    parser.add_argument("--aider")
    parser.add_argument("--aider-model")
    parser.add_argument("--only", choices=["ours", "aider"])
    parser.add_argument("--pass-env", action="append", default=[])
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--practice", action="store_true")
    options = parser.parse_args()
    (home := options.folder / "home").mkdir(parents=True, exist_ok=True)
    env = {name: os.environ[name] for name in ("PATH", *options.pass_env)}
    env |= {"HOME": str(home), "LANG": "C.UTF-8", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "PYTHONUNBUFFERED": "1"}
    agents = [agent for agent in (ours, aider)[: 1 + bool(options.aider)] if options.only in (None, agent.__name__)]
    store, results = options.folder / "results.json", {}
    with suppress(FileNotFoundError):
        results = json.loads(store.read_text())
    serving = nullcontext(["--model", options.aider_model])
    if aider in agents and not options.aider_model:
        serving = embedded_for_aider(options.model.removeprefix("local/"), options.folder)
    found = {agent.__name__: [] for agent in agents}
    with serving as options.aider_flags:
        for number, case in enumerate(
            seeded(options.folder, PRACTICE if options.practice else MEASURED, options.count)
        ):
            for agent in agents:
                if (key := f"{agent.__name__} {options.model} {number} {case}") not in results:
                    results[key] = attempt(agent, options, case, env)
                    store.write_text(json.dumps(results))
                found[agent.__name__].append(results[key])
                print(
                    f"{agent.__name__:6}{results[key]['outcome']:8}{results[key]['seconds']:4.0f} s  {case}", flush=True
                )
    for name, each in found.items():
        report(name, each)


if __name__ == "__main__":
    main()
