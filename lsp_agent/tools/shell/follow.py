"""Waits for a job, streams its output, and says what became of it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import Context, exit_words
from lsp_agent.agent.events import ToolOutput
from lsp_agent.conversation.live import Conversation
from lsp_agent.process.job import Job
from lsp_agent.process.output import Excerpt
from lsp_agent.tools.shell.launch import jobs_of

Timeout = Annotated[int, msgspec.Meta(ge=0, description="Milliseconds; default 120000")]
DEFAULT_TIMEOUT, LONGEST_WAIT = 120_000, 3_600_000
_STREAM_EVERY, _STREAM_ROOM = 0.1, 8_000
_ANNOUNCEMENT_ROOM = 4_000


async def follow(context: Context, job: Job, seconds: float | None, *until: asyncio.Event) -> None:
    """Returns when the job finishes, the time is up, or one of `until` is set. Cancelling ends the job."""
    waits = [asyncio.create_task(event.wait()) for event in (job.finished, *until)]
    job.awaited = True
    try:
        with _streaming(context, job):
            await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        await job.stop()
        raise
    finally:
        job.awaited = job.finished.is_set()
        for wait in waits:
            wait.cancel()


async def attend(context: Context, job: Job, milliseconds: int) -> str:
    """Returns the job's new output and its state, after a wait that the user can cut short."""
    detach = context.conversation.detach
    detach.clear()
    await follow(context, job, min(milliseconds, LONGEST_WAIT) / 1000, detach)
    by_hand = "The user sent it to the background. " if detach.is_set() else ""
    detach.clear()
    jobs = jobs_of(context)
    if not job.finished.is_set():
        if jobs.keep(job):
            jobs.attend(announce_end(job, context.conversation))
        state = f"{by_hand}{_still_running(job)}"
    elif job.still_writes:
        jobs.keep(job)
        state = f"{ending(job)} What it started still runs, as job {job.id}. Output: {job.output.log.open()} "
    else:
        state = ending(job)
    context.exit_status = job.status
    return with_state(new_output(context, job), state)


def new_output(context: Context, job: Job) -> str:
    """Takes what a job has printed since it was last asked, as a call's result."""
    text = job.output.take()
    if job.output.was_cut:
        context.note_omission(f"[Cut: read the output, with offset and limit, from {job.output.log.path} ]")
    return text


async def announce_end(job: Job, conversation: Conversation) -> None:
    """Tells the conversation when a job ends that no call is waiting for."""
    await job.finished.wait()
    if not (job.awaited or job.stopped):
        last = Excerpt(_ANNOUNCEMENT_ROOM)
        last.add(job.output.take())
        output = last.take(f" Read them from {job.output.log.path} ")
        conversation.tell(f"{job.name} has ended. Its new output:\n{with_state(output, ending(job))}")


def ending(job: Job) -> str:
    """Says how a job ended."""
    return "Stopped." if job.stopped else exit_words(job.status)


def with_state(output: str, state: str) -> str:
    """Returns the output with the state in brackets, on a line of its own."""
    return f"{output}\n[{state}]" if output and not output.endswith("\n") else f"{output}[{state}]"


def _still_running(job: Job) -> str:
    log = job.output.log.open()
    if job.has_terminal:
        return f"Running, with session_id {job.id}."
    return (
        f"Still running, as job {job.id}. You will be told when it ends. To wait, call write_stdin with session_id "
        f"{job.id} and yield_time_ms; to end it, MonitorStop with id {job.id}. Output: {log} "
    )


@contextmanager
def _streaming(context: Context, job: Job) -> Iterator[None]:
    unsent, timer = Excerpt(_STREAM_ROOM), None

    def send() -> None:
        nonlocal timer
        if timer:
            timer.cancel()
        timer = None
        if text := unsent.take():
            context.frontend.emit(ToolOutput(context.call, job.launch.mask(text)))

    def hear(text: str) -> None:
        nonlocal timer
        unsent.add(text)
        timer = timer or asyncio.get_running_loop().call_later(_STREAM_EVERY, send)

    job.output.listen(hear)
    try:
        yield
    finally:
        job.output.listeners.remove(hear)
        send()
