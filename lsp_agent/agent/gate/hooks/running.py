"""Runs one hook in a shadow. What it changes joins the draft."""

import json
from typing import Any

from msgspec.structs import replace

from lsp_agent.agent.gate.commands.returning import bring_back
from lsp_agent.agent.gate.hooks.replies import Replies, add_reply, name_of
from lsp_agent.agent.turn.turn import Turn
from lsp_agent.errors import Refusal, explain
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.process.bash import require_bash
from lsp_agent.process.children import child_environment
from lsp_agent.process.environment import environment_of
from lsp_agent.settings.hooks import Hook
from lsp_agent.workspace.workspace import Workspace, repository_of


async def run_hook(turn: Turn, hook: Hook, event: dict[str, Any], replies: Replies) -> None:
    """Gives a hook the `event` on its input, and adds what it says to `replies`."""
    await turn.draft.ready()
    workspace = turn.view.workspace
    env = child_environment(turn.session.settings.pass_env) | {"CLAUDE_PROJECT_DIR": str(workspace.root)}
    if workspace.trusted:
        env = environment_of(workspace.root, repository_of(workspace.root) or workspace.root).activated(env)
    try:
        command = _command_of(hook, workspace)
        shadow = await turn.draft.checkout.shadows.get("hooks", workspace, even_if_off=True)
        given = shadow.to_shadow(json.dumps(event, ensure_ascii=False)).encode(errors="replace")
        done = await shadow.run(
            turn.view,
            command,
            cwd=workspace.root,
            confined=turn.session.settings.sandbox,
            env=env,
            timeout=hook.timeout,
            input=given,
            with_changes=True,
        )
    except (Refusal, OSError) as error:
        replies.notices.append(f"The {name_of(hook)} could not run: {explain(error)}")
        return
    for changes in done.changes if done.status is not None else ():  # one that was stopped may leave half a file
        if notes := await bring_back(turn, replace(changes, ignored=[], git=False), "allow"):  # such as its own log
            replies.context.append(f"The {name_of(hook)} changed files. {' '.join(notes)}")
    mask = turn.session.resource(Secrets).mask
    printed = [await mask(each.decode(errors="replace")) for each in (done.stdout, done.stderr)]
    add_reply(replies, hook, done.status, *printed)


def _command_of(hook: Hook, workspace: Workspace) -> list[str]:
    if hook.args is None:
        return [str(require_bash(not_under=workspace.untrusted_roots)), "-c", "--", hook.command]
    return [word.replace("${CLAUDE_PROJECT_DIR}", str(workspace.root)) for word in (hook.command, *hook.args)]
