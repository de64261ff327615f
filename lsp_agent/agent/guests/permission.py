"""Answers a guest's requests for permission: by our rules where they decide, and else by asking the user."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from acp.schema import PermissionOption

from lsp_agent.agent.calls.tool import Effects
from lsp_agent.agent.gate.consent import Consent
from lsp_agent.agent.guests.updates import GuestCall
from lsp_agent.agent.questions import Option, OptionKind, Question
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.models.messages import Notice
from lsp_agent.permissions.decide import Decision
from lsp_agent.shadow.shadow import Shadow

# In the order in which they are offered.
_KINDS: dict[str, OptionKind] = {
    "allow_once": "yes",
    "allow_always": "always",
    "reject_always": "other",
    "reject_once": "no",
}


async def choose_option(
    turn: Turn, shadow: Shadow, call: GuestCall, subject: str, options: Sequence[PermissionOption]
) -> PermissionOption | None:
    """Returns the option to answer with, or None if the guest offers none that fits."""
    guest, decision = turn.conversation.model, _decide(turn, shadow, call)
    agrees, refusal = decision.outcome == "allow", decision.reason
    if decision.outcome == "ask":
        ordered = [option for kind in _KINDS for option in options if option.kind == kind]
        reason = f"{guest} asks. It will run with the network and your other files."
        question = Question(
            f"Allow {call.tool}: {subject}\n{reason}",
            tuple(Option(option.option_id, option.name, _KINDS[option.kind]) for option in ordered),
            kind="permission",
            call=call.id,
            tool=call.tool,
            subject=subject,
            reason=reason,
        )
        async with turn.grants.asking:
            answer = await turn.frontend.ask(question)
        if answer.text:
            turn.conversation.tell(f"The user said no to {subject}: {answer.text}")
        for option, choice in zip(ordered, question.choices, strict=True):
            if choice in answer.chosen:
                return option
        agrees, refusal = answer.agrees, "nobody is here to agree" if answer.kind == "nobody" else ""
    if not agrees and refusal:
        turn.frontend.emit(Notice(f"{guest} was refused {call.tool} ({subject}): {refusal}."))
    wanted = "allow_once" if agrees else "reject_once"
    return next((option for option in options if option.kind == wanted), None)


def _decide(turn: Turn, shadow: Shadow, call: GuestCall) -> Decision:
    consent, workspace = Consent(turn), turn.view.workspace
    named = [Path(os.path.realpath(shadow.place(workspace.root) / path)) for path in call.paths]
    real = [str(shadow.original(path)) for path in named]
    if call.command is not None:
        command, cwd = shadow.to_real(call.command), call.raw_input.get("cwd") or call.raw_input.get("workdir")
        return consent.decide("Bash", Effects(command, command=command, cwd=shadow.to_real(str(cwd or "")) or None))
    if real and call.kind == "read":
        return consent.decide("Read", Effects(reads=real))
    if call.kind == "fetch" and (host := _host_of(call)):
        return consent.decide("WebFetch", Effects(call.title, reaches=host))
    if real and call.kind == "edit":
        if shadow.kind == "copy" and any(map(workspace.root_of, named)):
            return Decision("deny", "that is one of your real files, and not its copy")
        return consent.decide("Edit", Effects(edits=real))
    return consent.decide(
        call.tool, Effects(call.title, reads=real, edits=real if call.kind in ("delete", "move") else (), acts=True)
    )


def _host_of(call: GuestCall) -> str:
    """The HOST or HOST:PORT of a call's `url`, as rules name it. Empty if it has none."""
    url = call.raw_input.get("url") if isinstance(call.raw_input, dict) else None
    try:
        return urlsplit(url).netloc.rpartition("@")[2].lower() if isinstance(url, str) else ""
    except ValueError:
        return ""
