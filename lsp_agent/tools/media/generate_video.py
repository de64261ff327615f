import asyncio
import base64
import time
from typing import Annotated, Literal

import msgspec

from lsp_agent import storage
from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal, explain
from lsp_agent.models.messages import Notice, Progress
from lsp_agent.tools.media import video_wire
from lsp_agent.tools.media.formats import is_whole_mp4, open_image
from lsp_agent.tools.media.order import Charge, extension, ordering, paid, require_text
from lsp_agent.tools.media.vendor import Declined, Uncertain, Vendor, choose
from lsp_agent.tools.media.video_tasks import VideoTask, VideoTasks
from lsp_agent.tools.media.video_wire import TASK_ID, VideoRequest
from lsp_agent.workspace.disk.files import read_bytes
from lsp_agent.workspace.new_file import NewFile
from lsp_agent.workspace.workspace import Workspace

_LARGEST_IMAGE = 20 << 20
_FIRST_PAUSE, _LONGEST_PAUSE, _TIMEOUT = 0.25, 10, 1800  # seconds
_POLL_TRIES, _DOWNLOAD_TRIES = 8, 3


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    file_path: Annotated[str, msgspec.Meta(description="A new .mp4")]
    prompt: str = ""
    first_frame: Annotated[str, msgspec.Meta(description="An image's path")] | None = None
    reference_images: Annotated[tuple[str, ...], msgspec.Meta(max_length=9, description="Or their paths")] = ()
    resolution: Literal["480P", "720P", "1080P"] = "720P"
    ratio: Annotated[str, msgspec.Meta(description="Such as 16:9")] | None = None
    duration: Annotated[int, msgspec.Meta(ge=1, le=15, description="Seconds; default 5")] = 5
    provider: Literal["qwen", "xai"] | None = None
    task_id: Annotated[str, msgspec.Meta(pattern=TASK_ID, description="Resumes this task")] | None = None


class _Failed(Refusal):
    """The task is over, with no video."""


@tool("GenerateVideo", effects=lambda args: Effects(args.file_path, alone=True))
async def generate_video(args: Arguments, context: Context) -> str:
    """Has a paid service make a video, which takes minutes, and saves it at once as a new file.
    After an interruption, repeat the call with the same `file_path`: it resumes without paying again."""
    extension(args.file_path, ["mp4"])
    workspace, settings = context.view.workspace, context.settings
    tasks = VideoTasks(workspace, workspace.resolve(args.file_path))
    video = VideoRequest(
        args.prompt, args.resolution, args.ratio, args.duration, args.first_frame, args.reference_images
    )
    request, earlier = storage.digest(*video), tasks.own()
    if earlier and earlier.id:
        if earlier.id != args.task_id and (args.task_id or (args.prompt and request != earlier.request)):
            raise Refusal(f"{args.file_path} awaits another video. {_recovery(earlier)} Or choose a new name.")
        task = earlier
    elif args.task_id:
        provider = args.provider or (earlier.provider if earlier else None)
        task = tasks.with_id(args.task_id) or VideoTask(choose("video", provider, settings).name, "", args.task_id)
    else:
        task = VideoTask(choose("video", args.provider, settings).name, request)
    vendor = choose("video", task.provider, settings)
    what, images, in_doubt = f"resuming task {task.id} at no charge", [], bool(earlier and not task.id)
    if not task.id:
        require_text("prompt", args.prompt, 5000)
        video_wire.require_possible(vendor, video)
        images = [args.first_frame] if args.first_frame else list(args.reference_images)
        what = paid(args.prompt, f"{args.duration} s", args.resolution, *(f"sends {name}" for name in images))
        if in_doubt:
            what = f"AGAIN (the last request got no answer, and may have been charged), {what}"
    async with ordering(context, vendor, args.file_path, what, images, always_asks=in_doubt) as output:
        if tasks.own() != earlier:
            raise Refusal(f"Another call has just ordered {output.name}. Repeat this call to resume it.")
        if not task.id:
            task = await _submit(vendor, await asyncio.to_thread(_with_images, video, vendor, workspace), task, tasks)
        stored = await asyncio.to_thread(tasks.keep, task)
        note = "" if stored else f" Its id could not be stored. {_recovery(task)}"
        context.frontend.emit(Notice(f"{output.name} is {vendor.name}'s task {task.id}.{note}"))
        try:
            size = await _collect(vendor, task.id, output, context)
        except _Failed:
            tasks.forget(task.id)
            raise
        except (Refusal, OSError) as error:
            raise Refusal(f"{explain(error)} {_recovery(task)}") from error
        tasks.forget(task.id)
    return f"Saved {output.name} ({size:,} bytes), made by {vendor.name} as task {task.id}."


def _recovery(task: VideoTask) -> str:
    return f"To get it without paying again, call GenerateVideo with provider {task.provider} and task_id {task.id}."


def _with_images(video: VideoRequest, vendor: Vendor, workspace: Workspace) -> VideoRequest:
    def data_url(name: str, shortest_edge: int) -> str:
        if not (found := read_bytes(workspace.resolve(name))):
            raise Refusal(f"{name} does not exist.")
        if len(found[0]) > _LARGEST_IMAGE:
            raise Refusal(f"{name} is over the limit of {_LARGEST_IMAGE >> 20} MB. Use a smaller image.")
        image = open_image(found[0], name)
        if vendor.name == "qwen" and min(image.size) < shortest_edge:
            raise Refusal(f"{name} is too small: qwen needs {shortest_edge} pixels on each edge.")
        kind = "jpeg" if image.format == "MPO" else str(image.format).lower()  # as phones save a JPEG
        return f"data:image/{kind};base64,{base64.b64encode(found[0]).decode()}"

    first_frame = video.first_frame and data_url(video.first_frame, 300)
    return video._replace(first_frame=first_frame, references=[data_url(name, 400) for name in video.references])


async def _submit(vendor: Vendor, video: VideoRequest, task: VideoTask, tasks: VideoTasks) -> VideoTask:
    await asyncio.to_thread(tasks.keep, task)  # with no id, so that a lost reply is not followed by a blind retry
    try:
        id = await video_wire.submit(vendor, video)
        if not id:
            raise Uncertain(f"{vendor.name} gave no task id.")
    except Declined:
        tasks.forget()
        raise
    except Uncertain as error:
        raise Refusal(f"{error} If {vendor.name}'s console shows the task, give its `task_id`.") from None
    return VideoTask(task.provider, task.request, id)


async def _collect(vendor: Vendor, task_id: str, output: NewFile, context: Context) -> int:
    """Waits for a video, saves it, and returns its size.

    Polling and downloading are free, so these alone are retried. The link is short-lived and is used at once.
    """
    start, pause, faults = time.monotonic(), _FIRST_PAUSE, 0
    while (elapsed := time.monotonic() - start) < _TIMEOUT:
        state = None
        try:
            state = await video_wire.poll(vendor, task_id)
            if state.failure:
                raise _Failed(f"{vendor.name}'s task {task_id} failed: {state.failure}.")
            text = f"Generating {output.name}: {state.word}, {elapsed:.0f} s"
            context.frontend.emit(Progress(text, state.percent or 0, 0 if state.percent is None else 100))
            if state.url:
                if not is_whole_mp4(data := await vendor.download(state.url)):
                    raise Uncertain("The download is not a whole MP4 video.")
                (state.charge or Charge()).record(context)
                await asyncio.to_thread(output.save, data)
                return len(data)
            faults = 0
        except (Uncertain, Declined) as error:
            faults += 1
            lasting = isinstance(error, Declined) and error.status not in (0, 408, 429)
            if lasting or faults >= (_DOWNLOAD_TRIES if state else _POLL_TRIES):
                raise
        await asyncio.sleep(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)
    raise Refusal(f"The video is not ready after {_TIMEOUT // 60} minutes.")
