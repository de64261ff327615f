"""`proposals`, `accept`, `reject` and `undo`."""

from argparse import Namespace
from pathlib import Path

import msgspec

from lsp_agent.cli.display.output import HOW_TO_UNDO, note, verdict_lines
from lsp_agent.cli.exit_status import ADDS_ERRORS, DONE
from lsp_agent.cli.task_runner import run_and_review
from lsp_agent.cli.wiring import text_output, with_service
from lsp_agent.errors import UsageError
from lsp_agent.service.service import Service
from lsp_agent.text.lines import count_of
from lsp_agent.text.terminal import escape_controls


def proposals(arguments: Namespace) -> int:
    """Lists the pending proposals, or shows one."""

    async def command(service: Service) -> int:
        review = service.review
        chosen = [review.choose(arguments.id)] if arguments.id else review.pending()
        current = [await review.with_current_verdict(proposal) for proposal in chosen]
        summaries = [summary for proposal in current if (summary := review.summary(proposal))]
        if arguments.json:
            print(msgspec.json.encode(summaries).decode())
            return DONE
        if not summaries:
            note("There is no pending proposal.")
        for summary in summaries:
            print(
                escape_controls(
                    f"{summary.id}  {summary.title}  {count_of(len(summary.hunks), 'hunk')}. {summary.check}"
                )
            )
            if arguments.id:
                for hunk in summary.hunks:
                    print(
                        escape_controls(f"  {hunk.id}  {hunk.path}:{hunk.line}{'  conflict' if hunk.conflict else ''}")
                    )
                text_output().show(summary)
        return DONE

    return with_service(arguments, command)


def accept(arguments: Namespace) -> int:
    """Applies a pending proposal, or loads a patch as one."""
    if arguments.patch:
        from lsp_agent.service.requests.proposal import LoadPatch

        request, plain = LoadPatch(Path(arguments.patch).absolute()), {"patch": None, "sarif": None}
        return run_and_review(Namespace(**vars(arguments) | plain), lambda _: request)
    if arguments.json:
        raise UsageError("`accept --json` needs --patch. `proposals --json` lists what is pending.")

    async def command(service: Service) -> int:
        accepted = await service.review.accept(arguments.id, arguments.hunk)
        print(escape_controls(f"Applied {accepted}. {HOW_TO_UNDO}"))
        if needed := accepted.needs_the_rest:
            note("\n".join(["These hunks need others that are still pending:", *(f"  {each}" for each in needed)]))
        elif accepted.check and accepted.has_problems:
            note("\n".join(verdict_lines(accepted.check)))
        return ADDS_ERRORS if accepted.has_problems else DONE

    return with_service(arguments, command)


def reject(arguments: Namespace) -> int:
    """Drops a pending proposal."""

    async def command(service: Service) -> int:
        print(escape_controls((await service.review.reject(arguments.id, arguments.hunk)).report))
        return DONE

    return with_service(arguments, command)


def undo(arguments: Namespace) -> int:
    """Reverses the last applied proposal."""

    async def command(service: Service) -> int:
        result = await service.review.undo(skip=arguments.skip)
        print(escape_controls(f'Passed over "{result.title}".' if arguments.skip else str(result)))
        return DONE

    return with_service(arguments, command)


def restore(arguments: Namespace) -> int:
    """Makes the last rejected or undone change pending again."""

    async def command(service: Service) -> int:
        proposal = await service.review.restore(arguments.id)
        print(escape_controls(f'"{proposal.title}" is pending again. `lsp-agent accept {proposal.id}` applies it.'))
        return DONE

    return with_service(arguments, command)
