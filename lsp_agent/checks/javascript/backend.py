"""Checks JavaScript, and the scripts of components, for bad syntax, undefined names and missing imports.

It needs no program, and stands in wherever the project has no type checker.
"""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_agent.checks.backend import Change, Report
from lsp_agent.checks.diagnostics import Diagnostic
from lsp_agent.checks.javascript.modules import COMPONENTS, Import, exports, script_of, text_of
from lsp_agent.checks.javascript.names import Names, names_in
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.imports import relative_imports, resolve
from lsp_agent.checks.project.plan import Job
from lsp_agent.index.grammars import parse_source
from lsp_agent.index.parsing.syntax import broken_nodes
from lsp_agent.text.positions import width
from lsp_agent.workspace.view import View

if TYPE_CHECKING:
    from tree_sitter import Node

_LARGEST = 1 << 20  # a longer script is generated or bundled
_MOST_WITNESSES = 20
_NODE_MODULES = re.compile(
    r"assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|diagnostics_channel|dns|domain"
    r"|events|fs|https?2?|inspector|module|net|os|path|perf_hooks|process|punycode|querystring|readline|repl|stream"
    r"|string_decoder|timers|tls|trace_events|tty|url|util|v8|vm|wasi|worker_threads|zlib"
)
_PACKAGE = re.compile(r"((?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(?:/[^:!]*)?")
_GENERATED = re.compile(r"(^|/)(dist|build|out|pkg|\.\w+|_*generated_*|node_modules)(/|$)|\$|\+types|\.gen\b|!")
_IMPORTS_BY_ITSELF = re.compile(r"""["']([^"']*auto-import[^"']*|nuxt|nitro\w*|wxt|meteor[^"']*)["']""")
_TEMPLATE_FOLDERS = {"templates", "template", "jinja2"}
_TEMPLATE_TAG = re.compile(r"\{%|<%|\{\{")
_Finding = tuple["Node", str, str]  # where, the code, and the message


class NamesBackend:
    """Checks a job's scripts. `project` is every script, since any of them may show that a name is a global."""

    def __init__(self, job: Job, project: set[Path]) -> None:
        self._job, self._project = job, project

    async def check(self, change: Change) -> Report:
        return await asyncio.to_thread(self._compare, change)

    async def errors(self, view: View) -> list[Diagnostic]:
        return await asyncio.to_thread(self._errors, Files(view.workspace, view.overlay()), self._job.files)

    async def warm(self, view: View) -> None:
        return

    def _compare(self, change: Change) -> Report:
        old, new = Files(change.workspace, change.base), Files(change.workspace, change.drafted)
        paths = self._job.files & change.texts_changed
        if offering_otherwise := {path for path in change.texts_changed if _offer(path, old) != _offer(path, new)}:
            for path in self._job.files - paths:
                if any(not offering_otherwise.isdisjoint(relative_imports(path, side)) for side in (old, new)):
                    paths.add(path)
        before, after = self._errors(old, paths), self._errors(new, paths)
        # A name is reported at its first use. If that is all that moved, nothing is new.
        same = {(e.path, e.message) for e in before} & {(e.path, e.message) for e in after}
        before, after = (
            [error for error in side if error.code == "syntax" or (error.path, error.message) not in same]
            for side in (before, after)
        )
        return Report(before, after, {path for path in paths if _is_unreadable(path, new.text(path) or "")})

    def _errors(self, files: Files, paths: Iterable[Path]) -> list[Diagnostic]:
        scripts, errors = _Scripts(files, self._project), []
        for path in sorted(paths):
            if (text := files.text(path)) is not None and not _is_unreadable(path, text):
                lines = script_of(path, text)[1].split(b"\n")
                for node, code, message in scripts.findings(path):
                    row, offset = node.start_point
                    column = width(lines[row][:offset].decode(errors="replace"), "utf-16")
                    errors.append(Diagnostic(path, row, message, self._job.spec.label, code, (), column))
        return errors


class _Scripts:
    """The project's scripts on one side of a change."""

    def __init__(self, files: Files, project: set[Path]) -> None:
        self._files, self._project = files, sorted(project)
        self._roots: dict[Path, Node] = {}
        self._names: dict[Path, Names] = {}

    def findings(self, path: Path) -> Iterator[_Finding]:
        root = self._root(path)
        if root.has_error:  # what a broken tree says of names cannot be believed
            yield from ((node, "syntax", "Syntax error") for node in broken_nodes(root))
            return
        names = self._names_in(path)
        for name, node in names.undefined.items():
            if not name.startswith(("$", "__")) and not self._is_global(name, path):
                is_certain = not self._imports_by_itself(path) and (name[0].islower() or self._is_exported(name))
                yield node, "undefined-name" if is_certain else "unknown-name", f"`{name}` is not defined"
        for each in names.imports:
            if not _is_in_try(each.node):
                yield from self._of_import(each, path)

    def _of_import(self, wanted: Import, path: Path) -> Iterator[_Finding]:
        module = wanted.module
        if not module.startswith("."):
            if (package := _PACKAGE.fullmatch(module)) and not self._is_known_package(package[1], path):
                yield wanted.node, "missing-package", f"The package `{package[1]}` is not among the dependencies"
        elif (target := resolve(module, path, self._files)) is None:
            code = "unknown-file" if _GENERATED.search(module) else "missing-file"
            yield wanted.node, code, f"There is no module `{module}`"
        elif wanted.names and target.suffix not in (*COMPONENTS, ".json") and "?" not in module:
            offered = exports(self._root(target)) if self._is_script(target) else None
            for name in wanted.names:
                if offered is not None and text_of(name) not in offered and not self._has_types_beside(target):
                    yield name, "missing-export", f"`{module}` does not export `{text_of(name)}`"

    def _is_script(self, path: Path) -> bool:
        return bool(re.fullmatch(r"\.[cm]?[jt]sx?", path.suffix)) and not path.name.endswith(".d.ts")

    def _has_types_beside(self, path: Path) -> bool:
        return path.suffix.endswith("js") and any(self._files.is_file(path.with_suffix(s)) for s in (".d.ts", ".ts"))

    def _is_global(self, name: str, user: Path) -> bool:
        """Another script uses it undefined too, declares it for all, or puts it on the global object."""
        assigned = re.compile(rf"\b(?:window|global|globalThis|self)\.{re.escape(name)}\s*=")
        for path in self._mentioning(name):
            text = self._files.text(path) or ""
            if assigned.search(text) or (path.name.endswith(".d.ts") and "declare " in text):
                return True
            if path != user:
                names, is_module = self._names_in(path), re.search(r"\b(import|export|exports|require)\b", text)
                if name in names.undefined or (name in names.top_level and not is_module):
                    return True
        return False

    def _is_exported(self, name: str) -> bool:
        """Then a capitalised name is the project's own, and not one of the browser's."""
        return any(name in self._names_in(path).top_level for path in self._mentioning(name))

    def _is_known_package(self, name: str, importer: Path) -> bool:
        """It is installed or listed, or it is an alias: a folder's name, or one that other files use as well."""
        if _NODE_MODULES.fullmatch(name):
            return True
        for folder in importer.parents:
            places = (folder / "node_modules" / name, folder / name, folder / "src" / name)
            if any(map(os.path.exists, places)) or resolve(f"./{name}", folder / "_", self._files):
                return True
            settings = self._files.matching(folder, "*.json") if self._files.workspace.root_of(folder) else []
            if any(f'"{name}' in (self._files.text(path) or "") for path in settings):
                return True
        quoted = re.compile(rf"""["']{re.escape(name)}["'/]|\b{re.escape(name)}:""")
        return any(path != importer and quoted.search(self._files.text(path) or "") for path in self._project)

    def _imports_by_itself(self, path: Path) -> bool:
        manifests = (folder / "package.json" for folder in self._files.upward(path.parent))
        return any(_IMPORTS_BY_ITSELF.search(self._files.text(manifest) or "") for manifest in manifests)

    def _mentioning(self, name: str) -> list[Path]:
        word = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
        texts = {path: self._files.text(path) or "" for path in self._files.containing(self._project, [name])}
        found = [path for path, text in texts.items() if len(text) <= _LARGEST and word.search(text)]
        return found[:_MOST_WITNESSES]

    def _root(self, path: Path) -> "Node":
        if path not in self._roots:
            self._roots[path] = parse_source(*script_of(path, self._files.text(path) or "")).root_node
        return self._roots[path]

    def _names_in(self, path: Path) -> Names:
        if path not in self._names:
            self._names[path] = names_in(self._root(path))
        return self._names[path]


def _is_unreadable(path: Path, text: str) -> bool:
    """Whether a script is too long to check, or is a template that only becomes JavaScript once it is filled in."""
    if len(text) > _LARGEST:
        return True
    return not _TEMPLATE_FOLDERS.isdisjoint(path.parts) and bool(_TEMPLATE_TAG.search(text)) and _has_error(path, text)


def _has_error(path: Path, text: str) -> bool:
    return path.suffix not in COMPONENTS and parse_source(*script_of(path, text)).root_node.has_error


def _offer(path: Path, files: Files) -> object:
    """What a file's importers depend on: that it exists, and what it exports."""
    text = files.text(path)
    if text is None or "export" not in text or len(text) > _LARGEST:
        return text is None
    return exports(parse_source(*script_of(path, text)).root_node) or False


def _is_in_try(node: "Node | None") -> bool:
    while node and node.type != "try_statement":
        node = node.parent
    return node is not None
