"""The `mcpServers` of a `.mcp.json`, or of the user's own `mcp.json`."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

import msgspec

from lsp_agent.errors import Refusal
from lsp_agent.permissions.secret_values import secrets_of
from lsp_agent.workspace.files import has_foreign_bytes

_LARGEST = 1 << 20
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")


class OAuthClient(msgspec.Struct, frozen=True, rename="camel"):
    """For an authorization server that does not let clients register themselves."""

    client_id: str = ""
    client_secret: str | None = None
    issuer: str = ""
    callback_port: int = 0


class Address(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How to reach a server. Keys that only other programs know are passed over."""

    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse"] | None = None
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    oauth: OAuthClient = OAuthClient()

    @property
    def shown(self) -> str:
        """Without the arguments or the path, either of which may hold a key."""
        return self.command or urlsplit(self.url).netloc.rpartition("@")[2]

    def secrets(self) -> Iterator[str]:
        for name, value in self.headers.items():
            if name.lower() not in _PLAIN_HEADERS:
                yield value.rpartition(" ")[2] if name.lower().endswith("authorization") else value
        for key, setting in (*self.env.items(), *parse_qsl(urlsplit(self.url).query), ("url", self.url)):
            yield from secrets_of(key, setting)
        yield self.oauth.client_secret or ""


@dataclass(frozen=True)
class Entry:
    name: str
    scope: Literal["user", "project"]
    address: Address
    folder: Path  # where its program runs
    problem: str = ""  # why it cannot be started


def parse(text: str, file: Path) -> dict[str, Any]:
    """The whole document, whose `mcpServers` is then a table."""
    if len(text) > _LARGEST:
        raise Refusal(f"{file} is over 1 MB, which is too large for a list of MCP servers.")
    if has_foreign_bytes(text):
        raise Refusal(f"{file} is not UTF-8, so its paths and arguments would be misread. Save it as UTF-8.")
    try:
        document = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise Refusal(
            f"{file} is not valid JSON ({error}). Correct it, with no comments or trailing commas."
        ) from error
    if not isinstance(document, dict) or not isinstance(document.get("mcpServers", None if document else {}), dict):
        raise Refusal(f'{file} lists no servers. Write it as {{"mcpServers": {{"NAME": {{...}}}}}}.')
    return document | {"mcpServers": document.get("mcpServers", {})}


def address_of(written: object, root: Path) -> Address:
    """With its variables filled in."""
    try:
        address = msgspec.convert(_expanded(_as_words(written), root), Address)
        url = urlsplit(address.url)
    except (msgspec.ValidationError, ValueError) as error:
        raise Refusal(f"its entry is wrong: {error}") from error
    if bool(address.command) == bool(address.url):
        raise Refusal("its entry needs either `command` or `url`")
    if address.url and not (url.scheme in ("http", "https") and url.hostname):
        raise Refusal("its `url` must start with http:// or https://")
    for name, value in address.headers.items():
        if not (re.fullmatch(r"[!-9;-~]+", name) and re.fullmatch(r"(?:[!-~](?:[ -~]*[!-~])?)?", value)):
            raise Refusal(f"its header {name!r} must be one line of ASCII, with no space at either end")
    return address


def _as_words(written: object) -> object:
    """A program gets a number or a truth value as JSON spells it. A key that is null is as good as absent."""

    def word(value: object) -> object:
        return json.dumps(value) if isinstance(value, int | float) else value

    if not isinstance(written, dict):
        return written
    entry = {key: value for key, value in written.items() if value is not None}
    if isinstance(entry.get("args"), list):
        entry["args"] = [word(each) for each in entry["args"]]
    if isinstance(entry.get("env"), dict):
        entry["env"] = {name: word(each) for name, each in entry["env"].items() if each is not None}
    return entry


def _expanded(value: Any, root: Path) -> Any:
    def fill(found: re.Match[str]) -> str:
        name, default = found.groups()
        given = str(root) if name == "workspaceFolder" else os.environ.get(name)
        if given is None and default is None:
            raise Refusal(f"the variable {name} is not set. Set it, or write ${{{name}:-DEFAULT}}")
        return given or default or ""

    if isinstance(value, dict):
        return {key: _expanded(each, root) for key, each in value.items()}
    if isinstance(value, list):
        return [_expanded(each, root) for each in value]
    return _VARIABLE.sub(fill, value) if isinstance(value, str) else value
