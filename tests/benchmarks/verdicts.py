"""How often the verdict agrees with the checker's own run over a whole public package.

    python -m tests.benchmarks.verdicts FOLDER [--each 25] [--seed 1] [LANGUAGE...]

The packages are fetched into FOLDER with pip, npm and apt-get. Seeded changes are tried until there are `--each` that
break another file and as many that break nothing. The whole-project run alone decides which a change is.
"""

import argparse
import asyncio
import random
import re
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

from lsp_agent.checks.checker import Checker
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace


class Package(NamedTuple):
    fetch: str  # a shell command that leaves the package in `project`
    sources: str
    truth: str
    error: str  # a pattern for one error in the truth's output: its file, then its kind
    comment: str
    changes: dict[str, tuple[str, str]]  # a pattern and its replacement, by name


def from_debian(name, inside):
    return f"apt-get download -qq {name} && dpkg-deb -x *.deb all && mv all/usr/share/{inside} project"


TSCONFIG = '{"compilerOptions":{"strict":true,"lib":["esnext","dom"],"target":"esnext","types":[]},"include":["src"]}'
PACKAGES = {
    "python": Package(
        "pip install -q --no-deps --no-compile --target project rich==13.9.4"
        " && python3 -m venv --without-pip project/.venv",
        "rich/*.py",
        "env -u VIRTUAL_ENV ty check --python .venv --output-format concise",
        r"^(\S+?):\d+:\d+: error\[(.*?)\]",
        "#",
        {
            "rename": (r"^((?:def|class) \w+)", r"\1_x"),
            "rename a method": (r"^(    def [a-z]\w+)", r"\1_x"),
            "add a parameter": (r"^( *def \w+\((?:self, |cls, )?)(?=\w+:)", r"\1extra: int, "),
            "retype": (r"^( *def \w+\(.*?: )(?:str|int)\b", r"\1bytes"),
            "add an optional parameter": (r"^( *def \w+\([^*\n]*\w)\) ->", r"\1, extra: int = 0) ->"),
        },
    ),
    "typescript": Package(
        "npm pack --silent rxjs@7.8.1 && tar xzf *.tgz && mkdir project && mv package/src project"
        f" && rm project/src/tsconfig* project/src/*.js && echo '{TSCONFIG}' > project/tsconfig.json",
        "src/internal/**/*.ts",
        "tsc --noEmit --pretty false",
        r"^(\S+?)\(\d+,\d+\): error (TS\d+)",
        "//",
        {
            "rename": (r"^(export (?:function|class|const|interface) \w+)", r"\1X"),
            "stop exporting": (r"^export (?=function|class|const|interface)", ""),
            "add a parameter": (r"^(export function \w+(?:<.*?>)?\()(?=\w.*\{$)", r"\1extra: symbol, "),
            "retype": (r"^(export function \w+.*?: )(?:number|string)\b", r"\1symbol"),
            "add an optional parameter": (r"^(export function \w+[^.\n]*\w)\)(?=: .*\{$)", r"\1, extra?: 1)"),
        },
    ),
    "go": Package(
        from_debian("golang-github-yuin-goldmark-dev", "gocode/src/github.com/yuin/goldmark"),
        "[!_]*/**/*.go",
        "go vet -atomic ./...",  # it type-checks tests too; naming one analyzer turns the others off
        r"^(?:vet: )?(?:\./)?(\S+?\.go):\d+:\d+: ()",
        "//",
        {
            "rename": (r"^((?:func|type) [A-Z]\w+)", r"\1X"),
            "rename a method": (r"^(func \(.*?\) [A-Z]\w+)", r"\1X"),
            "add a parameter": (r"^(func (?:\(.*?\) )?\w+\()(?=\w)", r"\1extra int, "),
            "retype": (r"^(func .*?\w )(?:int|bool)(?=[,)])", r"\1int64"),
            "add an optional parameter": (r"^(func [A-Z]\w+\([^.)\n]*\w)\)", r"\1, extra ...int)"),
        },
    ),
    "rust": Package(
        from_debian("librust-regex-syntax-dev", "cargo/registry/regex-syntax-*")
        + " && cd project && cargo generate-lockfile --offline",
        "src/**/*.rs",
        "cargo check --offline --all-targets --message-format short",
        r"^(\S+?\.rs):\d+:\d+: error(\[\w+\]|)",
        "//",
        {
            "rename": (r"^(pub (?:fn|struct|enum) \w+)", r"\1X"),
            "rename a method": (r"^(    pub fn \w+)", r"\1_x"),
            "stop exporting": (r"^( *)pub (?=fn)", r"\1"),
            "add a parameter": (r"^( *pub fn \w+\([^)\n]*\w)\)", r"\1, _extra: u8)"),
            "retype": (r"^( *pub fn .*?: )(?:char|u8|bool|usize)\b", r"\1i64"),
        },
    ),
}


def fetched(folder, command):
    if not (folder / "project").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(command, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return (folder / "project").resolve()


def truth(package, folder):
    done = subprocess.run(package.truth, shell=True, cwd=folder, capture_output=True, text=True)
    errors = Counter(re.findall(package.error, done.stdout + done.stderr, re.MULTILINE))
    assert errors or not done.returncode, done.stdout + done.stderr
    return errors


def candidates(package, root, seed):
    """Changes in a seeded order, each as its kind, its file and the new text. None comes twice."""
    chance = random.Random(seed)
    texts = {path: path.read_text() for path in sorted(root.glob(package.sources))}
    kinds = {**package.changes, "add a comment": (r"\n\n(?=\w)", f"\n\n{package.comment} A note.\n\n")}
    sites = {
        kind: [(path, match) for path, text in texts.items() for match in re.finditer(pattern, text, re.MULTILINE)]
        for kind, (pattern, _) in kinds.items()
    }
    while left := [kind for kind in sites if sites[kind]]:
        kind = chance.choice(left)
        path, match = sites[kind].pop(chance.randrange(len(sites[kind])))
        yield kind, path, texts[path][: match.start()] + match.expand(kinds[kind][1]) + texts[path][match.end() :]


async def measure(language, folder, each, seed):
    package = PACKAGES[language]
    root = fetched(folder / language, package.fetch)
    copy = root.with_name("truth")  # the truth is made here, so that our servers never see a change on disk
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(root, copy, symlinks=True)
    base = truth(package, copy)
    checker = Checker(Workspace(root, trusted=True), Settings(check_timeout=600))
    states, times = {"breaking": Counter(), "harmless": Counter()}, []
    try:
        for kind, path, text in candidates(package, root, seed):
            if all(counts.total() == each for counts in states.values()):
                break
            if states["harmless"].total() == each and kind in ("add a comment", "add an optional parameter"):
                continue
            name = path.relative_to(root).as_posix()
            (copy / name).write_text(text)
            broken = {file for file, _ in await asyncio.to_thread(truth, package, copy) - base}
            (copy / name).write_text(path.read_text())
            label = "breaking" if broken - {name} else None if broken else "harmless"
            if label is None or states[label].total() == each:
                continue
            stage = Stage(checker.workspace, {})
            stage.write(path, text)
            start = time.perf_counter()
            verdict = await checker.check(stage, tests=False)
            times.append(time.perf_counter() - start)
            states[label][verdict.state] += 1
            if verdict.state != ("problems" if broken else "clean"):
                print(f"  {label}, but {verdict.state}: {kind} in {name}", *verdict.added[:1], *verdict.unchecked[:1])
    finally:
        await checker.close()
    print(language, {label: dict(counts) for label, counts in states.items()}, f"median {median(times):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("languages", nargs="*", default=list(PACKAGES))
    parser.add_argument("--each", type=int, default=25)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_intermixed_args()
    for language in arguments.languages:
        asyncio.run(measure(language, arguments.folder, arguments.each, arguments.seed))
