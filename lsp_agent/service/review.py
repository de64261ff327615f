"""Shows, accepts, rejects and undoes proposals. Every front end's accept is the one here."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.agent.resources import Background
from lsp_agent.agent.session.checkout import Checkout
from lsp_agent.agent.session.session import Session
from lsp_agent.agent.summary import ProposalSummary, summarize
from lsp_agent.errors import AgentError
from lsp_agent.service.review_results import Accepted, Rejected
from lsp_agent.text.clean import well_formed_data
from lsp_agent.workspace.diffs import diff_sections, git_patch
from lsp_agent.workspace.draft import FileDraft, Hunk
from lsp_agent.workspace.editor import Editor
from lsp_agent.workspace.proposals import Proposal
from lsp_agent.workspace.review.apply import chosen_hunks
from lsp_agent.workspace.review.taken_back import TakenBack
from lsp_agent.workspace.verdict import Problem
from lsp_agent.workspace.view import View

_RECHECK_WAIT = 1.0  # seconds


class Reviews:
    """Reviews the proposals of one workspace. An id of None means the newest pending one."""

    def __init__(self, session: Session) -> None:
        self._session, self._workspace = session, session.workspace
        self._review, self._proposals = session.home.review, session.home.review.proposals

    def pending(self) -> list[Proposal]:
        """Lists the proposals that wait for review, the newest first."""
        return self._proposals.pending()

    def find(self, id: str | None) -> Proposal | None:
        """Returns a conversation's proposal, if it has one."""
        return self._proposals.find(id) if id else None

    def choose(self, id: str | None) -> Proposal:
        """Returns a pending proposal. Raises if there is none."""
        return self._proposals.choose(id)

    def summary(self, proposal: Proposal) -> ProposalSummary | None:
        """Describes a proposal against the files as they are now. None if they hold all of it."""
        return well_formed_data(summarize(proposal, self._workspace))

    def file(self, proposal: Proposal, path: Path) -> FileDraft | None:
        """Returns a proposal's hunks in one file, placed in its text as it is now."""
        stored = proposal.files.get(str(path))
        return View(self._workspace, {path: stored}).files().get(path) if stored else None

    def changes_files(self, proposal: Proposal) -> bool:
        """Says whether accepting a proposal would change anything, or the files hold all of it already."""
        return bool(proposal.view(self._workspace).files())

    def sections(self, proposal: Proposal) -> Iterator[tuple[str, Hunk | None]]:
        """Yields a proposal's diff in pieces: each file's header, then each of its hunks."""
        return diff_sections(self._workspace, proposal.view(self._workspace).files())

    def sides(self, proposal: Proposal, path: Path) -> tuple[str, str]:
        """Returns a file's text without the proposal, and with it."""
        view = proposal.view(self._workspace)
        if path not in view.draft:
            raise AgentError("That proposal does not change that file.")
        return view.live(path) or "", view.with_conflicts_taken(path) or ""

    def patch(self, proposal: Proposal) -> bytes:
        """Returns a task's whole change as a patch for `git apply`."""
        return git_patch(self._workspace, proposal.whole(self._workspace).files())

    async def is_stale(self, proposal: Proposal) -> bool:
        """Says whether a proposal, or any file that its verdict read, has changed since that was made."""
        checkout = self._checkout_of(proposal)
        return await checkout.checker.is_stale(proposal.whole(checkout.workspace), proposal.verdict)

    def has_moved(self, proposal: Proposal) -> bool:
        """Says whether a proposal's own hunks, or the text under them, have changed since its verdict."""
        return not proposal.verdict or proposal.verdict.revision != proposal.whole(self._workspace).revision()

    def is_affected(self, proposal: Proposal, path: Path) -> bool:
        """Says whether a change to one file calls for a new verdict at once. It is quick enough for each keystroke."""
        if proposal.applied and str(path) in proposal.applied.files:
            return True
        return self._session.home.checker.may_affect(proposal.view(self._workspace), proposal.verdict, path)

    async def changed_on_disk(self) -> list[Path]:
        """Lists the sources and settings that have changed on disk since the last call, as by a pull."""
        return await self._session.home.checker.changed_on_disk()

    async def recheck(self, proposal: Proposal, *, defer_tests: bool = False) -> Proposal:
        """Makes a proposal's verdict again, for the files as they are now, and stores it."""
        checkout = self._checkout_of(proposal)
        view = proposal.whole(checkout.workspace)
        verdict = await checkout.checker.check(view, tests=False)
        verdict = await checkout.checker.add_tests(view, verdict, defer=defer_tests)
        self._proposals.record_verdict(proposal, verdict)
        return replace(proposal, verdict=verdict)

    async def with_tests(self, proposal: Proposal) -> Proposal:
        """Runs the tests that a proposal's verdict awaits, if it does, and stores their result."""
        if not (proposal.verdict and proposal.verdict.awaits_tests):
            return proposal
        checkout = self._checkout_of(proposal)
        verdict = await checkout.checker.add_tests(proposal.whole(checkout.workspace), proposal.verdict)
        self._proposals.record_verdict(proposal, verdict)
        return replace(proposal, verdict=verdict)

    async def with_current_verdict(self, proposal: Proposal) -> Proposal:
        """Checks a proposal again if its verdict is stale, and runs the tests if it awaits them."""
        return await (self.recheck(proposal) if await self.is_stale(proposal) else self.with_tests(proposal))

    async def needs_the_rest(self, proposal: Proposal, hunks: Collection[str]) -> tuple[Problem, ...]:
        """Finds the errors that these hunks add on their own, and that the whole proposal does not."""
        files = proposal.view(self._workspace).files()
        ids = chosen_hunks(proposal.view(self._workspace).draft, hunks)
        if all(hunk.id in ids for file in files.values() for hunk in file.hunks):
            return ()
        chosen = View(self._workspace, {path: file.only(ids) for path, file in files.items()})
        alone = await self._session.home.checker.check(chosen, tests=False)
        anyway = {(problem.path, problem.message) for problem in proposal.verdict.added} if proposal.verdict else set()
        return well_formed_data(tuple(each for each in alone.added if (each.path, each.message) not in anyway))

    async def accept(
        self,
        id: str | None,
        hunks: Collection[str] | None = None,
        *,
        editor: Editor | None = None,
        on_late_warning: Callable[[str], None] | None = None,
    ) -> Accepted:
        """Applies a proposal, or some of its hunks. A stale verdict is made again first.

        With `on_late_warning`, some hunks are applied after a second even if their check is not done, so that going
        from hunk to hunk stays quick. Tests then hold up no accept either. A later warning goes to that function.
        """
        proposal = self.choose(id)
        known = {hunk.id for file in proposal.files.values() for hunk in file.hunks}
        is_whole = chosen_hunks(proposal.view(self._workspace).draft, hunks) == known
        timeout = None if on_late_warning is None else _RECHECK_WAIT
        was_stale = is_whole and await self.is_stale(proposal)
        if was_stale:
            proposal = await self.recheck(proposal, defer_tests=True)
        elif is_whole and timeout:
            timeout = 0  # only for any tests to take the draft as it is before the accept
        checking = self._session.resource(Background).start(
            self._check_for_accept(proposal, hunks, is_whole, was_stale)
        )
        await asyncio.wait([checking], timeout=timeout)
        is_late = not checking.done()
        accepted = Accepted(proposal.title, _count(hunks)) if is_late else checking.result()
        try:
            await self._review.accept(proposal.id, hunks, editor)
        except BaseException:
            checking.cancel()
            raise
        self._drop_shadow(proposal.id)
        if is_late and on_late_warning:
            self._session.resource(Background).start(_warn_when_done(checking, on_late_warning))
        return well_formed_data(accepted)

    async def reject(self, id: str | None, hunks: Collection[str] | None = None) -> Rejected:
        """Drops a proposal, or some of its hunks."""
        newest = next(iter(self.pending()), None) if id is None else None
        result = await self._review.reject(id, hunks)
        self._drop_shadow(newest.id if newest else id)
        return well_formed_data(Rejected(result.title, _count(hunks), result.details))

    async def undo(self, *, skip: bool = False) -> TakenBack:
        """Reverses the last accept. With `skip` it only forgets that accept."""
        return well_formed_data(await self._review.undo(skip=skip))

    async def restore(self, id: str | None = None) -> Proposal:
        """Makes the last rejected or undone change a pending proposal again."""
        return await self._review.restore(id)

    async def follow_rename(self, old: Path, new: Path) -> None:
        """Moves pending hunks along with a file or folder that the user has renamed."""
        await self._review.follow_rename(old, new)

    def can_undo(self) -> bool:
        """Says whether any accept is on record and not undone. It is quick enough for each move of the cursor."""
        return bool(self._review.last_applied())

    def last_accept_time(self) -> int:
        """Returns when the last accept that is still in the files was made, in nanoseconds, or else 0."""
        return self._review.last_in_place()

    def last_drop_time(self, id: str | None = None) -> int:
        """Returns when hunks were last rejected or undone, in nanoseconds, or else 0."""
        path = self._proposals.last_dropped_path(id)
        return int(path.name.partition(".")[0]) if path else 0

    async def recover(self) -> None:
        """Takes back a write that a killed process left half done."""
        await self._review.recover()

    def _drop_shadow(self, id: str | None) -> None:
        """Removes a conversation's shadow once its proposal is gone."""
        if id and not self._proposals.path(id).exists():
            self._session.home.shadows.drop_soon(id)

    def _checkout_of(self, proposal: Proposal) -> Checkout:
        in_worktree = any(Path(name).is_relative_to(self._workspace.state) for name in proposal.files)
        folder = self._session.store.history(proposal.id).folder if in_worktree else None
        return self._session.worktree(Path(folder)) if folder else self._session.home

    async def _check_for_accept(
        self, proposal: Proposal, hunks: Collection[str] | None, is_whole: bool, was_stale: bool
    ) -> Accepted:
        if hunks is not None and not is_whole:
            return Accepted(proposal.title, len(hunks), needs_the_rest=await self.needs_the_rest(proposal, hunks))
        tested = await self.with_tests(proposal)
        return Accepted(
            proposal.title, _count(hunks), tested.verdict, was_stale, tests_came_late=tested is not proposal
        )


async def _warn_when_done(checking: "asyncio.Task[Accepted]", warn: Callable[[str], None]) -> None:
    with suppress(AgentError):
        if warning := (await checking).warning:
            warn(warning)


def _count(hunks: Collection[str] | None) -> int | None:
    return None if hunks is None else len(hunks)
