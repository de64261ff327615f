import asyncio
from typing import Annotated, Literal

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Progress
from lsp_agent.tools.media import qwen_speech
from lsp_agent.tools.media.formats import audio_as
from lsp_agent.tools.media.order import extension, given, ordering, paid, require_among, require_text
from lsp_agent.tools.media.vendor import Vendor, choose

_SAMPLE_RATES, _OPUS_RATES = (8000, 16000, 22050, 24000, 44100, 48000), (8000, 16000, 24000, 48000)
Factor = Annotated[float, msgspec.Meta(ge=0.5, le=2)]


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    file_path: Annotated[str, msgspec.Meta(description="A new .mp3, .wav, .opus or .pcm")]
    voice: str | None = None
    sample_rate: int = 24000
    volume: Annotated[int, msgspec.Meta(ge=0, le=100)] | None = None
    rate: Factor | None = None
    pitch: Factor | None = None
    language_hint: Annotated[str, msgspec.Meta(description="Such as en or zh")] | None = None
    instruction: Annotated[str, msgspec.Meta(max_length=128, description="How to speak")] | None = None
    provider: Literal["qwen", "xai"] | None = None


@tool("GenerateSpeech", effects=lambda args: Effects(args.file_path, alone=True))
async def generate_speech(args: Arguments, context: Context) -> str:
    """Has a paid service speak a text, and saves it at once as a new file.
    Only qwen has Opus, volume, pitch and instruction."""
    require_text("text", args.text, 15_000)
    vendor = choose("speech", args.provider, context.settings)
    kind = extension(args.file_path, ["mp3", "wav", "opus", "pcm"] if vendor.name == "qwen" else ["mp3", "wav", "pcm"])
    require_among(vendor, "sample_rate", args.sample_rate, _OPUS_RATES if kind == "opus" else _SAMPLE_RATES)
    options = _for_qwen(args, kind) if vendor.name == "qwen" else _for_xai(args, kind)
    async with ordering(context, vendor, args.file_path, paid(args.text, f"{len(args.text):,} characters")) as output:
        context.frontend.emit(Progress(f"Generating {output.name}"))
        speak = qwen_speech.speak if vendor.name == "qwen" else _xai_speak
        data = audio_as(await speak(vendor, args.text, options), kind)
        await asyncio.to_thread(output.save, data)
    layout = ", 16-bit mono" if kind == "pcm" else ""
    return f"Saved {output.name} ({args.sample_rate} Hz{layout}, {len(data):,} bytes), made by {vendor}."


def _for_qwen(args: Arguments, kind: str) -> dict[str, object]:
    return given(
        voice=args.voice or "longanhuan",
        format=kind,
        sample_rate=args.sample_rate,
        volume=args.volume,
        rate=args.rate,
        pitch=args.pitch,
        language_hints=[args.language_hint] if args.language_hint else None,
        instruction=args.instruction,
    )


def _for_xai(args: Arguments, kind: str) -> dict[str, object]:
    if unknown := given(volume=args.volume, pitch=args.pitch, instruction=args.instruction):
        raise Refusal(f"xai takes no `{next(iter(unknown))}`. Leave it out, or use qwen.")
    if args.rate and not 0.7 <= args.rate <= 1.5:
        raise Refusal(f"xai takes no `rate` of {args.rate}. Use 0.7 to 1.5.")
    output_format = {"codec": kind, "sample_rate": args.sample_rate}
    language = args.language_hint or "auto"
    return given(voice_id=args.voice, language=language, output_format=output_format, speed=args.rate)


async def _xai_speak(vendor: Vendor, text: str, options: dict[str, object]) -> bytes:
    reply = await vendor.send("/tts", {"text": text, **options})
    if any(kind in reply.headers.get("content-type", "") for kind in ("json", "text/")):  # PCM has no mark of its own
        raise Refusal("What came back is text, not audio, so nothing was saved.")
    return reply.content
