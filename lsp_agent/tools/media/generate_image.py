import asyncio
import math
from typing import Annotated, Literal

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Progress
from lsp_agent.tools.media.formats import IMAGE_FORMATS, image_as
from lsp_agent.tools.media.order import Charge, extension, given, ordering, paid, require_text
from lsp_agent.tools.media.vendor import choose

_XAI_RATIOS = ("1:1", "3:4", "4:3", "9:16", "16:9", "2:3", "3:2", "9:19.5", "19.5:9", "9:20", "20:9", "1:2", "2:1")
Size = Annotated[str, msgspec.Meta(pattern=r"^(auto|[1-9][0-9]{0,4}x[1-9][0-9]{0,4})$", description="As 1536x1024")]


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    prompt: str
    file_path: Annotated[str, msgspec.Meta(description="A new .png, .jpg or .webp")]
    size: Size = "auto"
    quality: Literal["auto", "low", "medium", "high", "xhigh", "max"] = "auto"
    provider: Literal["openai", "xai"] | None = None

    @property
    def edges(self) -> tuple[int, int] | None:
        """The width and the height, or None for `auto`."""
        width, _, height = self.size.partition("x")
        return (int(width), int(height)) if height else None


class _Image(msgspec.Struct):
    b64_json: bytes | None = None


class _Reply(msgspec.Struct):
    data: list[_Image]
    usage: Charge | None = None


@tool("GenerateImage", effects=lambda args: Effects(args.file_path, alone=True))
async def generate_image(args: Arguments, context: Context) -> str:
    """Has a paid service make an image, and saves it at once as a new file."""
    require_text("prompt", args.prompt, 32_000)
    kind, vendor = extension(args.file_path, IMAGE_FORMATS), choose("image", args.provider, context.settings)
    options = _for_openai(args, kind) if vendor.name == "openai" else _for_xai(args)
    what = paid(args.prompt, f"size {args.size}", f"quality {args.quality}")
    async with ordering(context, vendor, args.file_path, what) as output:
        context.frontend.emit(Progress(f"Generating {output.name}"))
        body = {"model": vendor.model, "prompt": args.prompt, "n": 1, **options}
        reply = await vendor.ask("/images/generations", _Reply, body)
        (reply.usage or Charge()).record(context)
        if not (reply.data and reply.data[0].b64_json):
            raise Refusal(f"{vendor.name} sent no image; its moderation may have withheld it. Try another prompt.")
        data, (width, height) = await asyncio.to_thread(image_as, reply.data[0].b64_json, kind)
        await asyncio.to_thread(output.save, data)
    return f"Saved {output.name} ({width}x{height}, {len(data):,} bytes), made by {vendor}."


def _for_openai(args: Arguments, kind: str) -> dict[str, object]:
    if args.edges:
        short, long = sorted(args.edges)
        if short % 16 or long % 16 or long > min(3840, 3 * short) or not 655_360 <= short * long <= 8_294_400:
            raise Refusal(
                f"openai takes no `size` of {args.size}. Edges are multiples of 16, up to 3840 and within 3:1, "
                "with 655,360 to 8,294,400 pixels in all, as in 1024x1024."
            )
    return {"size": args.size, "quality": args.quality, "output_format": IMAGE_FORMATS[kind].lower()}


def _for_xai(args: Arguments) -> dict[str, object]:
    """Returns the options for xAI, which has no sizes but shapes, each at about 1 or 4 megapixels."""
    width, height = args.edges or (1, 1)

    def distance(ratio: str) -> float:
        across, down = map(float, ratio.split(":"))
        return abs(math.log(across / down * height / width))

    large = width * height > 2_000_000 or args.quality in ("high", "xhigh", "max")
    shape = min(_XAI_RATIOS, key=distance) if args.edges else None
    return given(response_format="b64_json", aspect_ratio=shape, resolution="2k" if large else None)
