"""What a shadow costs: a command's round beside Codex's sandbox, a copy beside git, and a suite beside the real files.

    npm install --prefix PEERS @openai/codex
    python -m tests.benchmarks.shadow rounds PEERS
    python -m tests.benchmarks.shadow copy [REPOSITORY...]
    python -m tests.benchmarks.shadow growth
    python -m tests.benchmarks.shadow suite PROJECT COMMAND

Linux only. Each figure is a median, and each ratio is within one run.
"""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median
from unittest.mock import patch

from lsp_agent.workspace.view import View
from lsp_agent.workspace.workspace import Workspace
from tests.benchmarks.peers import Codex, InstantModel, responses_body
from tests.support.model import call, edit, say
from tests.support.shadows import REFUSING_BUBBLEWRAP, open_shadows

KINDS, SIZES, ROUNDS = ("overlay", "copy"), (1_000, 100_000), 20
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "gc.auto=0"]


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(dir=Path.home()) as folder:  # Codex refuses a home in the system's temp folder
        os.environ["LSP_AGENT_HOME"] = f"{folder}/agent"
        yield Path(folder)


def repository(folder, files):
    """Has `files` source files of about 3 kB, 20 to a folder."""
    root = folder / f"project{files}"
    for number in range(files):
        path = root / f"p{number // 1000}" / f"d{number // 20 % 50}" / f"f{number}.c"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"int value_{number}_{row} = {row * number};\n" for row in range(100)))
    (root / "step.sh").write_text('echo "ran $1"\n')
    (root / ".gitignore").write_text("build/\n*.o\n")
    for command in ("init -q", "add -A", "commit -qm first", "gc -q"):
        subprocess.run([*GIT, *command.split()], cwd=root, check=True)
    time.sleep(1)
    subprocess.run(["git", "status", "-s"], cwd=root, check=True)
    return root


def without_namespaces(folder):
    """Returns a PATH on which bubblewrap fails, so that Landlock confines."""
    (folder / "programs").mkdir(exist_ok=True)
    (folder / "programs/bwrap").write_text(REFUSING_BUBBLEWRAP)
    (folder / "programs/bwrap").chmod(0o755)
    return f"{folder}/programs:{os.environ['PATH']}"


def converse(script, prepare, root, path=os.environ["PATH"]):
    """Runs an agent against `script`, and returns the model's log."""
    with InstantModel(script) as model, tempfile.TemporaryDirectory(dir=root.parent) as home:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        env = {"PATH": path, "HOME": home, "PWD": str(root)}
        subprocess.run(prepare(Path(home), model.url), cwd=root, env=env, **quiet)
        model.shutdown()
    return model.log


def ours(kind):
    flags = ["--trust", "--shadow", kind, "--model", "openai-compatible/mock"]
    return lambda home, url: [Path(sys.executable).with_name("lsp-agent"), "run", *flags, "--base-url", url, "Go."]


def waits(log):
    return [1000 * (later[0] - earlier[1]) for earlier, later in pairwise(log)]


def rounds(peers):
    codex = Codex(Path(peers).resolve(), native=False)
    commands = [f"sh step.sh {number}" for number in range(ROUNDS)]
    calls = [
        {"type": "function_call", "name": "exec_command", "call_id": f"c{at}", "arguments": f'{{"cmd": "{command}"}}'}
        for at, command in enumerate(commands)
    ]
    with scratch() as folder:
        for files in SIZES:
            root = repository(folder, files)
            script = [*map(responses_body, calls), codex.last()]
            logs = {"Codex": converse(script, lambda home, url: codex.prepare(home, url)[0], root)}
            script = [*(call("Bash", command=command).body() for command in commands), say("Done.").body()]
            logs |= {kind: converse(list(script), ours(kind), root) for kind in KINDS}
            logs["Landlock"] = converse(script, ours("copy"), root, without_namespaces(folder))
            for name, log in logs.items():
                assert f"ran {ROUNDS - 1}".encode() in log[-1][2], f"{name} did not run the commands"
                usual, peer = median(waits(log)), median(waits(logs["Codex"]))
                print(f"{files:7} files, {name:8} first {waits(log)[0]:.0f} ms, then {usual:.1f}, {usual / peer:.2f}x")


def seconds(command, cwd):
    started = time.perf_counter()
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)
    return time.perf_counter() - started


async def copy(*repositories):
    """Times clones of `repositories`, or else generated ones."""
    with scratch() as folder:
        roots = [cloned(folder, each) for each in repositories] or [repository(folder, files) for files in SIZES]
        for root in roots:
            twin = cloned(folder / "twins", root)  # or each worktree would add to what the next copy has to take
            first, worktree, later = [], [], []
            view = View(Workspace(root))
            async with AsyncExitStack() as stack:  # neither side deletes: ext4 is slow to reuse what was just freed
                for run in range(11 if repositories else 5):
                    os.sync()  # or each side would wait for the other's files to be written out
                    worktree.append(seconds(["git", "worktree", "add", "--detach", f"{twin}-tree{run}"], twin))
                    shadows = await stack.enter_async_context(open_shadows(view.workspace, "copy"))
                    os.sync()
                    started = time.perf_counter()
                    shadow = await shadows.get("benchmark")
                    first.append(time.perf_counter() - started)
                    for _ in range(5):
                        started = time.perf_counter()
                        async with shadow.showing(view):
                            pass
                        later.append(time.perf_counter() - started)
            status = median(seconds(["git", "status"], root) for _ in range(5))
            for name, found, peer in (("first", first, median(worktree)), ("later", later, status)):
                print(f"{root.name:16} {name}: {1000 * median(found):7.1f} ms, {median(found) / peer:.2f}x git")


def cloned(folder, source):
    root = folder / Path(source).name
    subprocess.run(["git", "clone", "-q", source, root], check=True, capture_output=True)
    time.sleep(1)
    subprocess.run(["git", "status", "-s"], cwd=root, check=True)
    return root


def growth():
    with scratch() as folder:
        root = repository(folder, 1_000)
        (root / "big.txt").write_text("".join(f"value_{n:05} = compute({n}, 'some text here')\n" for n in range(5000)))
        for kind in KINDS:
            took = {}
            for count in (10, 80):
                steps = [
                    step.body()
                    for n in range(count)
                    for step in (
                        edit("big.txt", f"value_{n * 50:05} ", f"new_{n} "),
                        call("Bash", command=f"touch m{n}"),
                    )
                ]
                log = converse([*steps, say("Done.").body()], ours(kind), root)
                assert len(log) == 2 * count + 1 and log[-1][2].count(b"Exit status 0") == count
                took[count] = sum(waits(log)[2:]) / (count - 1) * count  # without making the shadow
            print(f"{kind:8} 10 rounds {took[10]:.0f} ms, 80 rounds {took[80]:.0f} ms, {took[80] / took[10]:.1f}x")


async def suite(project, command):
    """It runs `command` on the project's real files too, so give it a copy that you can spare."""
    view, line = View(Workspace(Path(project).resolve(), trusted=True)), [shutil.which("bash"), "-c", command]
    root, shadows = view.workspace.root, {}
    with scratch() as folder:
        async with AsyncExitStack() as stack:
            for name, kind in (*zip(KINDS, KINDS, strict=True), ("Landlock", "copy")):
                manager = await stack.enter_async_context(open_shadows(view.workspace, kind))
                with patch.dict(os.environ, {"PATH": without_namespaces(folder)} if name == "Landlock" else {}):
                    shadows[name] = await manager.get(name)
                    await shadows[name].confiner()
            took = {name: [] for name in ("real", *shadows)}
            for _ in range(6):
                took["real"].append(seconds(line, root))
                for name, shadow in shadows.items():
                    started = time.perf_counter()
                    done = await shadow.run(view, line, cwd=root, confined=True)
                    took[name].append(time.perf_counter() - started)
                    assert done.status == 0, done
    for name, times in took.items():
        usual = median(times[1:])
        print(f"{name:8} first {times[0]:.2f} s, then {usual:.2f} s, {usual / median(took['real'][1:]):.2f}x")


if __name__ == "__main__":
    result = {"rounds": rounds, "copy": copy, "growth": growth, "suite": suite}[sys.argv[1]](*sys.argv[2:])
    if result:
        asyncio.run(result)
