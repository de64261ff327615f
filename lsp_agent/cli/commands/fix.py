"""`fix`."""

import re
from argparse import Namespace

from lsp_agent.agent.events import Fixes, Frontend, Outcome, Result
from lsp_agent.agent.session import Session
from lsp_agent.agent.turn import Turn
from lsp_agent.cli.task_runner import carry_out
from lsp_agent.errors import UsageError
from lsp_agent.fixing.fix import TITLE, Fixer
from lsp_agent.fixing.selection import Selection
from lsp_agent.text.lines import well_formed


def fix(arguments: Namespace) -> int:
    fixer = Fixer(Selection([]))

    async def work(session: Session, frontend: Frontend) -> Result:
        fixer.selection = _selection(arguments, session)

        async def fix_and_report(turn: Turn) -> str:
            summary = await fixer.run(turn)
            name = session.workspace.name
            rows = (
                Outcome(well_formed(name(f.error.path)), f.error.row + 1, f.error.message, f.outcome)
                for f in fixer.findings
            )
            frontend.emit(Fixes(tuple(rows)))
            return summary

        return await session.take_turn(fix_and_report, TITLE, None, frontend)

    return carry_out(arguments, work, findings=lambda: fixer.findings)


def _selection(arguments: Namespace, session: Session) -> Selection:
    paths = [session.workspace.resolve(name) for name in arguments.paths]
    for name, path in zip(arguments.paths, paths, strict=True):
        if not path.exists():
            raise UsageError(f"{name} does not exist. Name a file or folder in the workspace.")
        if not session.workspace.root_of(path):
            raise UsageError(f"{name} is outside the workspace. Run from its project, or pass --add-dir.")
    shard = re.fullmatch(r"(\d+)/(\d+)", arguments.shard)
    if not (shard and 1 <= int(shard[1]) <= int(shard[2])):
        raise UsageError(f"--shard {arguments.shard} is wrong. Give I/N with I from 1 to N, such as 2/4.")
    if arguments.limit is not None and arguments.limit < 1:
        raise UsageError("--limit must be at least 1.")
    return Selection(paths, arguments.since, (int(shard[1]), int(shard[2])), arguments.limit)
