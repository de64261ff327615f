"""`proposals`, `accept`, `reject` and `undo`."""

from argparse import Namespace
from pathlib import Path

import msgspec

from lsp_agent.agent.session import Session
from lsp_agent.agent.summary import summarize
from lsp_agent.cli.display.output import HOW_TO_UNDO, harmless, note, verdict_lines
from lsp_agent.cli.main import ADDS_ERRORS, DONE
from lsp_agent.cli.task_runner import carry_out
from lsp_agent.cli.wiring import text_output, with_session
from lsp_agent.service.rechecks import needs_the_rest, with_current_verdict
from lsp_agent.text.lines import count_of
from lsp_agent.tools.files.patch_file import load_patch
from lsp_agent.workspace.proposals import Proposal


def proposals(arguments: Namespace) -> int:
    async def command(session: Session) -> int:
        chosen = [session.proposals.choose(arguments.id)] if arguments.id else session.proposals.pending()
        current = [await with_current_verdict(session, proposal) for proposal in chosen]
        summaries = [summary for proposal in current if (summary := summarize(proposal, session.workspace))]
        if arguments.json:
            print(msgspec.json.encode(summaries).decode())
            return DONE
        if not summaries:
            note("There is no pending proposal.")
        for summary in summaries:
            print(harmless(f"{summary.id}  {summary.title}  [{count_of(len(summary.hunks), 'hunk')}; {summary.check}]"))
            if arguments.id:
                for hunk in summary.hunks:
                    print(harmless(f"  {hunk.id}  {hunk.path}:{hunk.line}{'  conflict' * hunk.conflict}"))
                text_output().show(summary)
        return DONE

    return with_session(arguments, command)


def accept(arguments: Namespace) -> int:
    if arguments.patch:
        path, plain = Path(arguments.patch).absolute(), {"patch": None, "sarif": None, "json": False}
        return carry_out(Namespace(**vars(arguments) | plain), lambda session, user: load_patch(session, path, user))

    async def command(session: Session) -> int:
        proposal = await with_current_verdict(session, session.proposals.choose(arguments.id))
        needed = await needs_the_rest(session, proposal, arguments.hunk)
        await session.review.accept(proposal.id, arguments.hunk)
        print(harmless(f"Applied {_what(proposal, arguments)}. {HOW_TO_UNDO}"))
        if needed:
            note("\n".join(["These hunks need others that are still pending:", *(f"  {each}" for each in needed)]))
            return ADDS_ERRORS
        if proposal.verdict and proposal.verdict.added and not arguments.hunk:
            note("\n".join(verdict_lines(proposal.verdict)))
            return ADDS_ERRORS
        return DONE

    return with_session(arguments, command)


def reject(arguments: Namespace) -> int:
    async def command(session: Session) -> int:
        proposal = session.proposals.choose(arguments.id)
        await session.review.reject(proposal.id, arguments.hunk)
        print(harmless(f"Rejected {_what(proposal, arguments)}."))
        return DONE

    return with_session(arguments, command)


def undo(arguments: Namespace) -> int:
    async def command(session: Session) -> int:
        title = await session.review.undo(skip=arguments.skip)
        print(harmless(f'{"Passed over" if arguments.skip else "Reversed"} "{title}".'))
        return DONE

    return with_session(arguments, command)


def _what(proposal: Proposal, arguments: Namespace) -> str:
    return (f"{count_of(len(arguments.hunk), 'hunk')} of " if arguments.hunk else "") + f'"{proposal.title}"'
