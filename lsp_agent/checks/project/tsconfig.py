"""Reads from `tsconfig.json` which files a project type-checks, and how `tsc` is run on it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lsp_agent.checks.project.config import listed_at, parsed, value_at
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.scope import Scope, matching_globs

_NAMES = ("tsconfig.json", "jsconfig.json")
_JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
_PROJECT_OPTION = re.compile(r"(?<!\S)(?:-p|--project)[ =](\S+)")
_BUILD_OPTION = re.compile(r"(?<!\S)(?:-b|--build)(?!\S)")
_DIRECTIVE = re.compile(r"^\s*//\s*@ts-(no)?check", re.MULTILINE)
_MOST_EXTENDED = 20


def top_folder(files: Files, project: Path) -> Path | None:
    """Returns the folder whose config checks `project`: the nearest, or one above that has it among its references."""
    configs = [config for place in files.upward(project) if (config := _config_in(files, place))]
    if not configs:
        return None
    referring = [config for config in configs if configs[0] in _with_references(files, config)]
    return referring[-1].parent


def usage(files: Files, folder: Path, command_lines: list[str]) -> tuple[Scope, tuple[str, ...]]:
    """Returns the scope and the arguments for `tsc` in `folder`, given the arguments that the project runs it with."""
    config = _config_in(files, folder)
    assert config
    chosen = {found[1] if (found := _PROJECT_OPTION.search(line)) else "" for line in command_lines}
    if len(chosen) == 1 and files.is_file(named := _normal(folder / chosen.pop())):
        config = named
    configs = _with_references(files, config)
    builds = any(map(_BUILD_OPTION.search, command_lines)) or not command_lines or _is_solution(files, config)
    name = os.path.relpath(config, folder)
    if len(configs) > 1 and builds:
        arguments = ["--build", name]
    else:
        configs = [config]
        arguments = ["--project", name, "--noEmit", "--incremental", "--tsBuildInfoFile", "{cache}/tsbuildinfo"]
        arguments += [option for option in ("--skipLibCheck", "--strict") if option in " ".join(command_lines).split()]
    scopes = [_scope(files, each) for each in configs]
    return (lambda path: any(scope(path) for scope in scopes)), (*arguments, "--pretty", "false")


def build_of_references(files: Files, folder: Path, arguments: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the arguments that build what a run with `arguments` refers to, if it needs that.

    Without `--build`, `tsc` reads the declarations that were last built from a referenced project, not its sources.
    """
    if arguments[0] == "--build":
        return ()
    _, *referenced = _with_references(files, _normal(folder / arguments[1]))
    needed = [os.path.relpath(each, folder) for each in referenced if not _holds_only_settings(files, each)]
    return ("--build", *needed) if needed else ()


def opts_out(path: Path, text: str) -> bool:
    """Whether `tsc` passes over a file that something imports."""
    directive = _DIRECTIVE.search(text[:2000])
    return bool(directive[1]) if directive else path.suffix in _JAVASCRIPT


def _scope(files: Files, config: Path) -> Scope:
    chain = list(_extended(files, config))

    def globs(key: str) -> list[tuple[Path, list[str]]]:
        """Paths are relative to the file that gives them, unless they say otherwise."""
        for path, data in chain:
            if value_at(data, key) is not None:
                listed = listed_at(data, (key,))
                return [(path.parent, [each.replace("${configDir}", config.parent.as_posix()) for each in listed])]
        return []

    named, included = globs("files"), globs("include")
    if not (named or included):
        included = [(config.parent, ["."])]
    is_named, is_included, is_excluded = (
        matching_globs(*(each or [(config.parent, [])])[0]) for each in (named, included, globs("exclude"))
    )
    checks_js = next((on for _, data in chain if (on := value_at(data, "compilerOptions.checkJs")) is not None), False)

    def contains(path: Path) -> bool:
        if not (is_named(path) or (is_included(path) and not is_excluded(path))):
            return False
        return bool(checks_js) or path.suffix not in _JAVASCRIPT or not opts_out(path, files.text(path) or "")

    return contains


def _is_solution(files: Files, config: Path) -> bool:
    """Such a config has no files of its own, and only lists others."""
    data = _data(files, config)
    return not value_at(data, "include") and [] in (value_at(data, "files"), value_at(data, "include"))


def _holds_only_settings(files: Files, config: Path) -> bool:
    """Nothing imports a project of files such as `vite.config.ts`."""
    globs = list(listed_at(_data(files, config), ("include", "files")))
    return bool(globs) and all(".config." in each for each in globs)


def _config_in(files: Files, folder: Path) -> Path | None:
    return next((folder / name for name in _NAMES if files.is_file(folder / name)), None)


def _data(files: Files, config: Path) -> Any:
    return parsed("tsconfig.json", files.text(config) or "{}")


def _with_references(files: Files, config: Path) -> list[Path]:
    found = [config]
    for each in found:  # it grows meanwhile
        references = value_at(_data(files, each), "references")
        for reference in references if isinstance(references, list) else ():
            path = _normal(each.parent / str(value_at(reference, "path")))
            path = path if files.is_file(path) else path / "tsconfig.json"
            if path not in found and files.is_file(path):
                found.append(path)
    return found


def _extended(files: Files, config: Path) -> Iterator[tuple[Path, Any]]:
    """Yields a config and those that it extends, the one that wins first."""
    todo = [config]
    for _ in range(_MOST_EXTENDED):
        if not todo:
            return
        path = todo.pop()
        yield path, _data(files, path)
        for name in listed_at(_data(files, path), ("extends",), split=False):
            homes = [path.parent] if name.startswith(".") else [place / "node_modules" for place in path.parents]
            places = (_normal(home / f"{name}{end}") for home in homes for end in ("", ".json", "/tsconfig.json"))
            todo += filter(None, [next(filter(files.is_file, places), None)])


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))
