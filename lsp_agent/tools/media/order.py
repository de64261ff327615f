"""What the three tools do alike: check the options, get permission, and reserve the output."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import PurePath

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects
from lsp_agent.errors import Refusal
from lsp_agent.models.messages import Usage
from lsp_agent.text.lines import one_line
from lsp_agent.tools.media.vendor import Vendor
from lsp_agent.workspace.new_file import NewFile, free_path, reserved

_DOLLARS_PER_TICK = 1e-10


class Charge(msgspec.Struct):
    """What a request cost, from xAI's `usage`. The other vendors give no price."""

    cost_in_usd_ticks: int = 0

    def record(self, context: Context) -> None:
        """Counts the cost toward the task's limits."""
        if self.cost_in_usd_ticks:
            context.meter.charge(Usage(cost=self.cost_in_usd_ticks * _DOLLARS_PER_TICK))


@asynccontextmanager
async def ordering(
    context: Context, vendor: Vendor, file_path: str, what: str, reads: Sequence[str] = (), *, always_asks: bool = False
) -> AsyncIterator[NewFile]:
    """Gets permission for a paid request, signs in, and reserves the output file for the length of the block.

    The user is asked here, not before the call, so that the question names who is paid and comes after the options have
    been checked.
    """
    workspace = context.view.workspace
    path = workspace.resolve(file_path)
    if workspace.root_of(path):
        free_path(context.view, file_path)
    subject = f"{workspace.name(path)} from {vendor}, {what}"
    await context.permit(Effects(subject, reads=reads, edits=[file_path], acts=True, always_asks=always_asks))
    with reserved(context.view, file_path) as output:
        if output.path != path:
            raise Refusal(f"{file_path} has come to lead somewhere else since it was allowed. Ask again.")
        async with aclosing(vendor):
            await vendor.sign_in()
            yield output


def paid(prompt: str, *details: object) -> str:
    """Describes a paid request, for the permission question."""
    return f"paid ({', '.join(str(each) for each in details if each)}): {one_line(prompt, 300)}"


def extension(file_path: str, choices: Collection[str]) -> str:
    """Returns a file's extension. Raises `Refusal` unless it is one of `choices`."""
    found = PurePath(file_path).suffix.lower()[1:]
    if found not in choices or file_path.endswith(("/", "\\")):
        raise Refusal(f"`file_path` must end in {' or '.join(f'.{each}' for each in choices)}.")
    return found


def require_among(vendor: Vendor, option: str, value: object, choices: Collection[object]) -> None:
    """Raises `Refusal` if an option has a value that the vendor does not take."""
    if value is not None and value not in choices:
        raise Refusal(f"{vendor.name} takes no `{option}` of {value}. Use one of {', '.join(map(str, choices))}.")


def require_text(option: str, text: str, longest: int) -> None:
    """Raises `Refusal` if a text is blank or too long."""
    if not text.strip() or len(text) > longest:
        raise Refusal(f"`{option}` must have 1 to {longest:,} characters.")


def given(**fields: object) -> dict[str, object]:
    """Returns the keyword arguments that are not None."""
    return {name: value for name, value in fields.items() if value is not None}
