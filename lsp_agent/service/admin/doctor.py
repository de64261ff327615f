"""`doctor`: what is set up, and the remedy for what is not."""

import os
from collections.abc import AsyncIterator
from typing import Literal

from lsp_agent import log, storage
from lsp_agent.agent.session.session import Session
from lsp_agent.errors import AgentError
from lsp_agent.models.probe import probe
from lsp_agent.models.providers import describe
from lsp_agent.process.children import find_program
from lsp_agent.service.setup_report import setup_report
from lsp_agent.settings.load import user_file, workspace_file
from lsp_agent.settings.schema import ENVIRONMENT
from lsp_agent.shadow.confinement.sandbox import require_sandbox
from lsp_agent.shadow.errors import NoShadow

Finding = tuple[Literal["ok", "note", "problem"], str, str]


async def findings(session: Session, *, live: bool) -> AsyncIterator[Finding]:
    """Yields a level, a topic and a sentence for each part of the set-up."""
    workspace = session.workspace
    for file in (user_file(), workspace_file(workspace.root)):
        yield "ok", "config", str(file) if file.is_file() else f"{file} (absent)"
    if variables := [name for name in ENVIRONMENT if os.environ.get(name)]:
        yield "ok", "config", f"the environment sets {', '.join(variables)}"
    try:
        loaded = session.config.reload()
        ignored = f", so {loaded.ignored} is ignored" if loaded.ignored else ""
        untrusted: Finding = "note", "trust", f"{workspace.root} is not trusted{ignored}. `lsp-agent trust` trusts it."
        yield ("ok", "trust", f"{workspace.root} is trusted") if loaded.trusted else untrusted
        for entry in setup_report(workspace, loaded, session.tools.everything.names):
            fine = entry.state == "used" and not entry.skipped
            yield "problem" if entry.blocks else "ok" if fine else "note", "set-up", str(entry)
    except AgentError as error:
        yield "problem", "config", str(error)
    yield _state()
    yield "ok", "log", str(log.path())

    model = await describe(session.settings)
    if model.model:
        where, why = f" at {model.address}" if model.address else "", f", as {model.reason}" if model.reason else ""
        yield "ok", "model", f"{model.model}{where}{why}"
        yield "ok", "key", f"from {model.key_source}" if model.key_source else "none is set"
    if model.problem:
        yield "problem", "model", model.problem
    elif live:
        async for step in probe(session.settings):
            yield step

    for language, ready, text in await session.home.checker.service.survey(workspace.root):
        yield "ok" if ready else "note", "checker", f"{language}: {text}"
    if ripgrep := find_program("rg", not_under=workspace.untrusted_roots):
        yield "ok", "ripgrep", str(ripgrep)
    else:
        yield "note", "ripgrep", "not found. Install it for faster searches."
    async for finding in _shadow(session):
        yield finding
    try:
        yield "ok", "sandbox", require_sandbox(workspace).name
    except AgentError as error:
        yield "problem" if session.settings.sandbox else "note", "sandbox", str(error)


async def _shadow(session: Session) -> AsyncIterator[Finding]:
    try:
        shadow = await session.home.shadows.get("doctor")
    except NoShadow as error:
        level: Literal["note", "problem"] = "note" if session.settings.shadow in ("auto", "off") else "problem"
        yield level, "shadow", f"{error} Commands that you allow run on your files, once the draft is applied."
        return
    yield "ok", "shadow", f"{shadow.kind}, since {shadow.why_no_overlay}" if shadow.why_no_overlay else shadow.kind
    if cause := await shadow.why_unconfined():
        yield "note", "confining", f"commands ask first, because {cause}."
        return
    mechanism = (await shadow.confiner()).mechanism
    loopback = "" if mechanism.has_loopback else ". A test that opens a socket needs your permission"
    yield "ok", "confining", f"works with {mechanism.name}{loopback}"


def _state() -> Finding:
    folder = storage.home("state")
    if os.access(next(place for place in (folder, *folder.parents) if place.exists()), os.W_OK):
        return "ok", "state", str(folder)
    return "problem", "state", f"{folder} cannot be written. Make it writable, or set LSP_AGENT_HOME."
