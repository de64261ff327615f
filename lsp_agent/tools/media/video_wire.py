"""Video tasks, as Qwen and xAI each submit and report them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from lsp_agent.errors import Refusal
from lsp_agent.models.failures import error_text
from lsp_agent.tools.media.order import Charge, given, require_among
from lsp_agent.tools.media.vendor import Declined, Vendor

TASK_ID = r"^[A-Za-z0-9][A-Za-z0-9_.:-]{0,199}$"
_QWEN_RATIOS = ("16:9", "9:16", "1:1", "4:3", "3:4", "4:5", "5:4", "21:9", "9:21")
_XAI_RATIOS = ("16:9", "9:16", "1:1", "4:3", "3:4", "3:2", "2:3")


class VideoRequest(NamedTuple):
    """What video to make."""

    prompt: str
    resolution: str
    ratio: str | None
    duration: int
    first_frame: str | None
    references: Sequence[str]


class State(NamedTuple):
    """How far a video task has got."""

    word: str
    percent: int | None = None
    url: str | None = None
    failure: str = ""  # there will never be a video
    charge: Charge | None = None


class _QwenTask(msgspec.Struct):
    task_id: str = ""
    task_status: str = ""
    video_url: str | None = None
    code: str | None = None
    message: str | None = None


class _QwenReply(msgspec.Struct):
    output: _QwenTask


class _XaiVideo(msgspec.Struct):
    url: str | None = None


class _XaiReply(msgspec.Struct):
    request_id: str = ""
    status: str = "pending"
    progress: float | None = None
    video: _XaiVideo | None = None
    error: Any = None
    usage: Charge | None = None


def require_possible(vendor: Vendor, video: VideoRequest) -> None:
    """Raises `Refusal` for options that the vendor does not take."""
    if video.first_frame and video.references:
        raise Refusal("Give `first_frame` or `reference_images`, not both.")
    if vendor.name == "qwen" and video.first_frame and video.ratio:
        raise Refusal("qwen takes no `ratio` with a `first_frame`, whose shape the video has. Leave it out.")
    require_among(vendor, "ratio", video.ratio, _QWEN_RATIOS if vendor.name == "qwen" else _XAI_RATIOS)
    resolutions = ("480P", "720P", "1080P") if vendor.name == "xai" else ("720P", "1080P")
    require_among(vendor, "resolution", video.resolution, resolutions)
    if vendor.name == "qwen" and video.duration < 3:
        raise Refusal(f"qwen takes no `duration` of {video.duration}. Use 3 to 15 seconds.")


async def submit(vendor: Vendor, video: VideoRequest) -> str:
    """Orders a video, and returns the task's id. The images must be data URLs by now."""
    if vendor.name == "xai":
        body = given(
            model=vendor.model,
            prompt=video.prompt,
            duration=video.duration,
            resolution=video.resolution.lower(),
            aspect_ratio=video.ratio,
            image={"url": video.first_frame} if video.first_frame else None,
            reference_images=[{"url": url} for url in video.references] or None,
        )
        return (await vendor.ask("/videos/generations", _XaiReply, body)).request_id
    media = [{"type": "first_frame", "url": video.first_frame}] if video.first_frame else []
    media += [{"type": "reference_image", "url": url} for url in video.references]
    variant = "i2v" if video.first_frame else "r2v" if video.references else "t2v"
    body = {
        "model": vendor.model if re.search(r"-([tir]2v|video)\b", vendor.model) else f"{vendor.model}-{variant}",
        "input": given(prompt=video.prompt, media=media or None),
        "parameters": given(resolution=video.resolution, ratio=video.ratio, duration=video.duration),
    }
    path = "/api/v1/services/aigc/video-generation/video-synthesis"
    return (await vendor.ask(path, _QwenReply, body, {"X-DashScope-Async": "enable"})).output.task_id


async def poll(vendor: Vendor, task_id: str) -> State:
    """Asks the vendor for a task's state."""
    if vendor.name == "qwen":
        task = (await vendor.ask(f"/api/v1/tasks/{task_id}", _QwenReply)).output
        if task.task_status == "UNKNOWN":
            return State("unknown", failure="it does not exist, or has expired")
        if task.task_status in ("FAILED", "CANCELED") or (task.task_status == "SUCCEEDED" and not task.video_url):
            return State("failed", failure=error_text(f"{task.code or task.task_status} {task.message or ''}"))
        return State(task.task_status.lower(), url=task.video_url)
    try:
        reply = await vendor.ask(f"/videos/{task_id}", _XaiReply)
    except Declined as error:
        if error.status not in (400, 404) or "api key" in str(error).lower():  # a wrong key is a 400 too
            raise
        return State("failed", failure=str(error).rstrip("."))
    url = reply.video.url if reply.video else None
    if reply.status in ("failed", "expired"):
        return State("failed", failure=error_text(reply.error or reply.status))
    if reply.status == "done":
        return State("done", url=url, failure="" if url else "moderation withheld the video", charge=reply.usage)
    return State(reply.status, None if reply.progress is None else int(reply.progress))
