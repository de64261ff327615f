"""Finds the command lines that a project's CI, scripts and hooks run. They show which checkers it uses, and how."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from lsp_agent.checks.project.config import parsed, value_at
from lsp_agent.checks.project.files import Files

_SOURCES = {
    "": "package.json pyproject.toml tox.ini tox.toml noxfile.py [Mm]akefile [Jj]ustfile Taskfile.y*ml lefthook.y*ml"
    " .gitlab-ci.yml .travis.yml azure-pipelines.yml .pre-commit-config.y*ml",
    ".github/workflows": "*.y*ml",
    ".circleci": "config.yml",
    "scripts": "lint lint.sh check check.sh typecheck typecheck.sh",
}
_TASK_RUNNERS = ("tox", "hatch", "poe", "pdm", "taskipy", "pixi", "rye")
_TASK_KEYS = ("commands", "scripts", "tasks")
# What may stand before the program's name: YAML's or make's own syntax, a variable, a launcher, a folder.
_BEFORE_THE_PROGRAM = re.compile(
    r"""(?x) (?: [\s@"'-]+ | (?:run|script|cmd|command): | \w+=\S* | \$\{\{.*?\}\} | \S*[/.]bin/ | \$[({]\w+[)}]/?
    | (?: python[\d.]*\s+-I?m | (?:uv|poetry|pipenv|pdm|hatch|pipx|rye|pixi)\s+run
        | uvx | npx | bunx | yarn | pnpm | exec )
      (?:\s+--(?:group|extra|with|python|only-group|directory)\s+\S+ | \s+--\S+)* \s )*"""
)


class Invocation(NamedTuple):
    """One command line, from its program's name on."""

    line: str
    folder: Path  # where the file that holds it is
    is_hook: bool = False  # pre-commit gives it every file that matches all `includes` and no `excludes`
    includes: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()


def invocations_in(files: Files, folder: Path) -> Iterator[Invocation]:
    """Yields the command lines in the CI settings, task files and hooks of `folder`."""
    for inside, patterns in _SOURCES.items():
        for pattern in patterns.split():
            for path in files.matching(folder / inside, pattern):
                yield from _read(folder, path.name, files.text(path) or "")


@lru_cache(maxsize=256)
def _read(folder: Path, name: str, text: str) -> list[Invocation]:
    if name.startswith(".pre-commit-config"):
        return list(_hooks(folder, text))
    if name == "noxfile.py":
        calls = re.findall(r"session\.run\(([^)]*)", text)
        scripts = [" ".join(re.findall(r"""["']([^"'\s]+)["']""", call)) for call in calls]
    elif name == "pyproject.toml":
        scripts = list(_tasks([value_at(parsed(name, text), f"tool.{runner}") for runner in _TASK_RUNNERS]))
    elif name.endswith((".json", ".toml", ".ini")):
        scripts = list(_tasks(parsed(name, text)))
    else:
        # An action is named after its program.
        scripts = [_with_variables(re.sub(r"uses: [\w-]+/([\w-]+?)(-action)?@.*", r"\1", text))]
    return [Invocation(line, folder) for script in scripts for line in _command_lines(script)]


def _with_variables(text: str) -> str:
    """Fills in the variables to which a script or a Makefile gives plain words, as in `SOURCES="src tests"`."""
    values = dict(re.findall(r"""(?m)^(?:export +)?(\w+) *[:?]?= *["']?([\w./* -]+?)["']? *$""", text))
    return re.sub(r"\$[({](\w+)[)}]|\$(\w+)", lambda found: values.get(found[1] or found[2], found[0]), text)


def _tasks(data: Any, is_task: bool = False) -> Iterator[str]:
    """Yields the strings under the keys that hold tasks. A list of plain words there is one command."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _tasks(value, is_task or key in _TASK_KEYS)
    elif isinstance(data, list):
        words = [item for item in data if isinstance(item, str)]
        if is_task and words and not any(" " in word for word in words):
            yield " ".join(words)
        else:
            for item in data:
                yield from _tasks(item, is_task)
    elif is_task and isinstance(data, str):
        yield data


def _command_lines(script: str) -> Iterator[str]:
    joined = re.sub(r"\\\r?\n", " ", script)
    for line in re.split(r"\n|&&|\|\|?|;|[$<]\((?=\w+ )", re.sub(r"(?<!\S)#.*", "", joined)):
        before = _BEFORE_THE_PROGRAM.match(line[:1000])
        if command := line[before.end() if before else 0 :].strip():
            yield re.sub(r"""["']""", "", command)


def _hooks(folder: Path, text: str) -> Iterator[Invocation]:
    import yaml

    try:
        config = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return
    for repository in _items(config, "repos"):
        for hook in _items(repository, "hooks"):
            if not isinstance(hook, dict) or hook.get("stages") == ["manual"]:
                continue
            script = " ".join(map(str, [hook.get("entry") or hook.get("id", ""), *_items(hook, "args")]))
            includes, excludes = (
                tuple(str(each[key]) for each in (config, hook) if each.get(key)) for key in ("files", "exclude")
            )
            is_hook = str(hook.get("pass_filenames")).lower() != "false"
            for line in _command_lines(script):
                yield Invocation(line, folder, is_hook, includes, excludes)


def _items(data: Any, key: str) -> list[Any]:
    value = value_at(data, key)
    return value if isinstance(value, list) else []
