"""Reads the errors out of what a command prints."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from lsp_agent.checks.diagnostics import Diagnostic, Related
from lsp_agent.checks.specs import Spec
from lsp_agent.text.raw import decode_raw

# What compilers print, and most linters can: `path:line:column: message`. A warning or a note is no error.
_USUAL = (
    r"^[ \t]*(?P<path>\S.*?):(?P<line>\d+):(?:(?P<column>\d+)(?:-\d+)?:)? *"
    r"(?! |\d+[:-]|warning:|note:)(?:error: *)?(?P<message>.+)"
)
_DENIES_WARNINGS = re.compile(r"--deny-warnings|--max-warnings[= ]0|\bdenyWarnings\W+[Tt]rue|\bmaxWarnings\W+0")


def errors_in(output: str, spec: Spec, folder: Path, set_up: str, file: Path | None = None) -> list[Diagnostic]:
    """Returns the errors of a command that ran in `folder`.

    `set_up` holds its command line and its settings. `file` is what it was given on standard input.
    """
    counts_warnings = spec.counts_warnings or bool(_DENIES_WARNINGS.search(set_up))
    if spec.output == "eslint":
        return list(_eslint(output, spec, counts_warnings=counts_warnings))
    if spec.output == "cargo":
        return _cargo(output, spec, folder)
    errors = []
    for match in re.finditer(spec.output or _USUAL, output.replace("\r\n", "\n"), re.MULTILINE):
        found = {name: value for name, value in match.groupdict().items() if value}
        if "warning" in found and not counts_warnings:
            continue
        path = file or _normal(folder, found.get("path", ""))
        row, column = (max(_number(found.get(name)) - 1, 0) for name in ("line", "column"))
        message = ", ".join(" ".join(found[name].split()) for name in ("message", "detail") if name in found)
        errors.append(
            Diagnostic(path, row, message, spec.label, found.get("code", ""), (), column, found.get("severity", ""))
        )
    return list(dict.fromkeys(errors))


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() else 1


def _normal(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


class _EslintMessage(msgspec.Struct, rename="camel"):
    message: str
    severity: int
    rule_id: str | None = None
    line: int | None = None
    column: int | None = None


class _EslintFile(msgspec.Struct, rename="camel"):
    file_path: str
    messages: list[_EslintMessage]


def _eslint(output: str, spec: Spec, *, counts_warnings: bool) -> Iterator[Diagnostic]:
    for line in output.split("\n"):
        if line.startswith('[{"filePath"'):  # a config or a plugin may print too
            for file in msgspec.json.decode(line, type=list[_EslintFile]):
                for each in file.messages:
                    # A warning with no rule only says that the file is ignored.
                    if each.severity == 2 or (counts_warnings and each.rule_id):
                        row, column = (each.line or 1) - 1, (each.column or 1) - 1
                        yield Diagnostic(
                            Path(file.file_path), row, each.message, spec.label, each.rule_id or "", (), column
                        )


def _cargo_events(output: str) -> Iterator[Any]:
    return (msgspec.json.decode(line) for line in output.split("\n") if line.startswith('{"reason"'))


def _cargo(output: str, spec: Spec, folder: Path) -> list[Diagnostic]:
    """Each error comes once, though several targets report it."""
    errors = {}
    for event in _cargo_events(output):
        message = event.get("message") if event["reason"] == "compiler-message" else None
        if not (message and message["level"] == "error" and message["spans"]):
            continue
        first, *others = sorted(map(_outside_macros, message["spans"]), key=lambda span: not span["is_primary"])
        text = ": ".join(filter(None, [message["message"], first["label"]]))
        related = tuple(
            Related(_normal(folder, span["file_name"]), span["line_start"] - 1, span["label"] or "") for span in others
        )
        path, row, column = _normal(folder, first["file_name"]), first["line_start"] - 1, first["column_start"] - 1
        code = (message["code"] or {}).get("code", "")
        errors[path, row, column, text] = Diagnostic(path, row, text, spec.label, code, related, column)
    return sorted(errors.values())


def _outside_macros(span: dict[str, Any]) -> dict[str, Any]:
    inner = span
    while inner["expansion"]:
        inner = inner["expansion"]["span"]
    return {**inner, "is_primary": span["is_primary"], "label": span["label"]}


def compiled_by_cargo(output: str, folder: Path) -> set[Path]:
    """Returns the sources in a build. Cargo lists them in a `.d` file beside each of its products."""
    compiled = set()
    for event in _cargo_events(output):
        if event["reason"] == "compiler-artifact" and event["package_id"].count("path+file:"):
            compiled.add(_normal(folder, event["target"]["src_path"]))
            for made in map(Path, event["filenames"]):
                if (rules := made.with_name(made.stem.removeprefix("lib") + ".d")).is_file():
                    lines = decode_raw(rules.read_bytes()).splitlines()
                    compiled.update(
                        _normal(folder, line[:-1].replace("\\ ", " ")) for line in lines if line.endswith(":")
                    )
    return compiled


def options_of_cargo(output: str) -> dict[Path, frozenset[str]]:
    """Returns the `cfg` options that features and build scripts turned on, by each package's folder."""
    folders, options = {}, defaultdict[str, set[str]](set)
    for event in _cargo_events(output):
        if event["reason"] == "build-script-executed":
            options[event["package_id"]].update(event["cfgs"])
        elif event["reason"] == "compiler-artifact":
            folders[event["package_id"]] = Path(event["manifest_path"]).parent
            options[event["package_id"]].update(f'feature="{name}"' for name in event["features"])
    return {folder: frozenset(options[package]) for package, folder in folders.items()}
