"""Decides whether a guest may start, and tells the user what that means."""

from lsp_agent import storage
from lsp_agent.agent.events import Frontend
from lsp_agent.agent.questions import Question
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.task import Task
from lsp_agent.errors import UsageError
from lsp_agent.models.guests import Guest
from lsp_agent.models.messages import Notice


async def admit(session: Session, guest: Guest, task: Task, frontend: Frontend) -> None:
    """Raises `UsageError` where a guest would break a promise that the settings make, or the workspace is untrusted."""
    settings = session.settings
    limits = {
        "`jail`": settings.jail,
        "`sandbox`": settings.sandbox,
        "`no_tools`": settings.no_tools,
        "`allowed_tools`": settings.allowed_tools is not None,
        "`max_cost`": settings.max_cost is not None,
        "a forced tool": task.force is not None,
    }
    for limit, is_set in limits.items():
        if is_set:
            raise UsageError(
                f"{guest.name} has its own tools and model, so {limit} cannot be enforced. Run without it."
            )
    if settings.shadow == "off":
        raise UsageError(f"{guest.name} works in a shadow, and the setting `shadow` is off. Set it to `auto`.")
    if not session.workspace.trusted:
        await _get_trust(session, guest, frontend)
    _warn_once(guest, frontend)


async def _get_trust(session: Session, guest: Guest, frontend: Frontend) -> None:
    reason = f"{guest.name} may run programs that this workspace's files name"
    # The user has just declined a workspace whose settings are ignored, and never chose the folder of a loose file.
    if not (session.config.read().ignored or session.workspace.loose):
        question = Question(f"Trust {session.workspace.root}? {reason}.", kind="trust")
        if (await frontend.ask(question)).agrees:
            session.config.trust()
            session.config.reload()
            return
    raise UsageError(f"{reason}, so it needs trust. Run `lsp-agent trust`, or pass --trust.")


def _warn_once(guest: Guest, frontend: Frontend) -> None:
    marker = storage.home("state") / "guests" / storage.digest(guest.name)
    if not marker.exists():
        frontend.emit(
            Notice(
                f"{guest.name} edits a private copy of this project, and you review its change as usual. But it has "
                "the network, your other files and its own tools, and can read secret files such as .env. Masking "
                "and deny rules reach only what passes through lsp-agent."
            )
        )
        storage.write_private(marker, b"")
