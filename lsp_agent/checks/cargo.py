"""`cargo check` in a copy of the workspace. rust-analyzer alone misses a renamed method's callers, and much else."""

import asyncio
import os
import subprocess
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

import msgspec
from filelock import AsyncFileLock

from lsp_agent import storage
from lsp_agent.checks.connection import Json, ServerFailed
from lsp_agent.checks.diagnostics import Answer, Diagnostic, Related
from lsp_agent.checks.launch import Launch
from lsp_agent.checks.mirror import Mirror, mirror
from lsp_agent.checks.pool import Pool
from lsp_agent.process.children import run


async def cargo_check(pool: Pool, launch: Launch, files: Collection[Path], texts: Mapping[Path, str | None]) -> Answer:
    # The copy is always in one place, so that the compiler can reuse its work; so processes take turns too.
    home = storage.private_folder(storage.home("cache") / "cargo-check" / storage.digest(launch.folder))
    inside = {path: text for path, text in texts.items() if pool.workspace.root_of(path)}
    sources = pool.sources(launch.spec)
    async with AsyncFileLock(home / "lock"), mirror(pool.workspace.roots, sources, inside, None, home / "copy") as copy:
        env = {**launch.environment(), "CARGO_TARGET_DIR": str(home / "target")}
        cargo = partial(run, cwd=copy.place(launch.folder), env=env, stderr=subprocess.PIPE)
        located = await cargo([launch.program, "locate-project", "--workspace", "--message-format=plain"])
        built = await cargo([launch.program, *launch.spec.command[1:], "--message-format=json"])
        top = Path(os.fsdecode(located.stdout.strip())).parent
        errors, compiled = await asyncio.to_thread(_read, built.stdout, top, copy)
    if built.returncode and not errors:
        lines = built.stderr.decode(errors="replace").replace(str(copy.top), "").splitlines()
        cause = next((line for line in lines if line.startswith("error")), "it failed")
        raise ServerFailed(f"cargo could not build the project: {cause}")
    if errors:
        return Answer(errors, set(), "cargo stops early while there are errors, so some may be hidden")
    return Answer([], set(files) - compiled)


def _read(output: bytes, top: Path, copy: Mirror) -> tuple[list[Diagnostic], set[Path]]:
    """The errors, each once though several targets report it, and the files that were compiled."""

    def original(name: str) -> Path:
        return copy.original(Path(os.path.normpath(top / name)), top.anchor)

    errors, compiled = set(), set()
    for event in (msgspec.json.decode(line) for line in output.splitlines() if line.startswith(b'{"reason"')):
        if event["reason"] == "compiler-artifact" and Path(event["manifest_path"]).is_relative_to(copy.top):
            compiled.add(original(event["target"]["src_path"]))
            for made in map(Path, event["filenames"]):
                if (rules := made.with_name(made.stem.removeprefix("lib") + ".d")).is_file():
                    lines = os.fsdecode(rules.read_bytes()).splitlines()
                    compiled.update(original(line[:-1].replace("\\ ", " ")) for line in lines if line.endswith(":"))
        elif event["reason"] == "compiler-message" and (message := event["message"])["level"] == "error":
            spans = sorted(map(_outside_macros, message["spans"]), key=lambda span: not span["is_primary"])
            if spans:
                first = spans[0]
                text = ": ".join(filter(None, [message["message"], first["label"]])).replace(str(copy.top), "")
                related = tuple(
                    Related(original(s["file_name"]), s["line_start"] - 1, s["label"] or "") for s in spans[1:]
                )
                code = (message["code"] or {}).get("code", "")
                path, row, column = original(first["file_name"]), first["line_start"] - 1, first["column_start"] - 1
                errors.add(Diagnostic(path, row, text, "cargo", code, related, column))
    return list({error._replace(related=()): error for error in sorted(errors)}.values()), compiled


def _outside_macros(span: Json) -> Json:
    inner = span
    while inner["expansion"]:
        inner = inner["expansion"]["span"]
    return {**inner, "is_primary": span["is_primary"], "label": span["label"]}
