"""What the tools that start programs share."""

from pathlib import Path
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import Context
from lsp_agent.process.jobs import Jobs

Outside = Annotated[bool, msgspec.Meta(description="On the real files, to commit or install; asks")]
Unconfined = Annotated[bool, msgspec.Meta(description="With the network and other files; asks")]


def jobs_of(context: Context) -> Jobs:
    """Returns the session's running commands."""
    return context.resource(Jobs)


def folder_of(context: Context, workdir: str | None) -> Path:
    """Returns the folder that a call's `workdir` names."""
    return context.view.resolve(workdir or ".")
