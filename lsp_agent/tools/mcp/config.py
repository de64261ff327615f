"""Reads a file of MCP servers, as we or other programs write it."""

import io
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

import msgspec

from lsp_agent.errors import Refusal, explain
from lsp_agent.permissions.secret_values import secrets_of
from lsp_agent.settings.files import parse_json, text_of
from lsp_agent.settings.other_agents.setup_file import SetupFile

Scope = Literal["editor", "user", "project"]
SERVER_KEYS = ("mcpServers", "servers")
_OTHER_KEYS = {"httpUrl": "url", "serverUrl": "url", "environment": "env", "auth": "oauth"}
_OTHER_TYPES = {"local": "stdio", "remote": "http", "streamable_http": "http"}
_OTHER_LOGIN_KEYS = {"CLIENT_ID": "clientId", "CLIENT_SECRET": "clientSecret"}
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+|/|input:[^}]+)(?::-([^}]*))?\}")
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")


class OAuthClient(msgspec.Struct, frozen=True, rename="camel"):
    """A client that was registered beforehand, for an authorization server that needs that."""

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
    env_file: str = msgspec.field(default="", name="envFile")
    url: str = ""
    headers: dict[str, str] = {}
    oauth: OAuthClient = OAuthClient()

    @property
    def shown(self) -> str:
        """The program or host, without the arguments or the path, either of which may hold a key."""
        return self.command or urlsplit(self.url).netloc.rpartition("@")[2]

    def secrets(self) -> Iterator[str]:
        """Yields the values in it that must be masked."""
        for name, value in self.headers.items():
            if name.lower() not in _PLAIN_HEADERS:
                yield value.rpartition(" ")[2] if name.lower().endswith("authorization") else value
        for key, setting in (*self.env.items(), *parse_qsl(urlsplit(self.url).query), ("url", self.url)):
            yield from secrets_of(key, setting)
        yield self.oauth.client_secret or ""


class Entry(msgspec.Struct, frozen=True):
    """A server as it is set up."""

    name: str
    scope: Scope
    address: Address
    folder: Path  # where its program runs
    problem: str = ""  # why it cannot be started


def parse(text: str, file: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the whole document, and the table of servers in it. Raises `Refusal`."""
    try:
        document = parse_json(text)
    except ValueError as error:
        raise Refusal(f"{file} {error}.") from error
    key = next((key for key in SERVER_KEYS if key in document), SERVER_KEYS[0])
    if set(document) <= {"inputs", "$schema"}:
        document[key] = {}
    if not isinstance(document.get(key), dict):
        raise Refusal(f'{file} lists no servers. Write it as {{"mcpServers": {{"NAME": {{...}}}}}}.')
    return document, document[key]


def is_disabled(written: object) -> bool:
    """Tells whether an entry is switched off."""
    return isinstance(written, dict) and bool(written.get("disabled") or written.get("enabled") is False)


def _unknown_keys(written: object) -> list[str]:
    """Lists the keys of an entry that are passed over."""
    known = (*Address.__struct_encode_fields__, *_OTHER_KEYS, "disabled", "enabled", "description")
    return [key for key in written if key not in known] if isinstance(written, dict) else []


def address_of(written: object, root: Path) -> Address:
    """Returns an entry's address, with its variables filled in. Raises `Refusal`."""
    try:
        address = msgspec.convert(_expanded(_in_our_form(written), root), Address)
        url = urlsplit(address.url)
    except (msgspec.ValidationError, ValueError) as error:
        raise Refusal(f"its entry is wrong: {error}") from error
    if address.env_file:
        address = msgspec.structs.replace(address, env=_variables_in(root / address.env_file) | address.env)
    if bool(address.command) == bool(address.url):
        raise Refusal("its entry needs either `command` or `url`")
    if address.url and not (url.scheme in ("http", "https") and url.hostname):
        raise Refusal("its `url` must start with http:// or https://")
    for name, value in address.headers.items():
        if not (re.fullmatch(r"[!-9;-~]+", name) and re.fullmatch(r"(?:[!-~](?:[ -~]*[!-~])?)?", value)):
            raise Refusal(f"its header {name!r} must be one line of ASCII, with no space at either end")
    return address


def _in_our_form(written: object) -> object:
    """Other programs' keys become ours, numbers and truth values become words, and a null is as good as absent."""

    def word(value: object) -> object:
        return json.dumps(value) if isinstance(value, int | float) else value

    if not isinstance(written, dict):
        return written
    entry = {_OTHER_KEYS.get(key, key): value for key, value in written.items() if value is not None}
    entry = {key: value for key, value in entry.items() if key in Address.__struct_encode_fields__}
    if isinstance(kind := entry.get("type"), str):
        entry["type"] = _OTHER_TYPES.get(kind, kind)
    if isinstance(command := entry.get("command"), list) and command:
        entry["command"], entry["args"] = command[0], command[1:]
    if isinstance(login := entry.get("oauth"), dict):
        entry["oauth"] = {_OTHER_LOGIN_KEYS.get(key, key): value for key, value in login.items()}
    elif isinstance(login, bool):
        del entry["oauth"]
    if isinstance(entry.get("args"), list):
        entry["args"] = [word(each) for each in entry["args"]]
    if isinstance(entry.get("env"), dict):
        entry["env"] = {name: word(each) for name, each in entry["env"].items() if each is not None}
    return entry


def _variables_in(file: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        values = dotenv_values(stream=io.StringIO(text_of(file)), interpolate=False)
    except OSError as error:
        raise Refusal(f"its `envFile` {file} cannot be read ({error.strerror})") from error
    return {name: value for name, value in values.items() if value is not None}


def _expanded(value: Any, root: Path) -> Any:
    editors = {"workspaceFolder": str(root), "workspaceFolderBasename": root.name, "CLAUDE_PROJECT_DIR": str(root)}
    editors |= {"userHome": str(Path.home()), "pathSeparator": os.sep, "/": os.sep}

    def fill(found: re.Match[str]) -> str:
        name, default = found.groups()
        given = editors.get(name) or os.environ.get(name)
        if name.startswith("input:"):  # VS Code would prompt for it
            input_id = name.removeprefix("input:")
            variable = re.sub(r"\W", "_", input_id).upper()
            if (given := os.environ.get(variable)) is None:
                raise Refusal(f"it needs the input `{input_id}`. Put that in the variable {variable}")
        if given is None and default is None:
            raise Refusal(f"the variable {name} is not set. Set it, or write ${{{name}:-DEFAULT}}")
        return given or default or ""

    if isinstance(value, dict):
        return {key: _expanded(each, root) for key, each in value.items()}
    if isinstance(value, list):
        return [_expanded(each, root) for each in value]
    return _VARIABLE.sub(fill, value) if isinstance(value, str) else value


def describe_servers_file(file: Path, root: Path) -> SetupFile:
    """Says which servers a project's file lists, and what in it is not understood."""
    found = SetupFile(file, "mcp")
    try:
        _, servers = parse(text_of(file), file)
    except (Refusal, OSError) as error:
        found.problem = explain(error).removeprefix(f"{file} ").rstrip(".")
        return found
    for name, written in servers.items():
        if not is_disabled(written):
            found.not_understood += [f"{name}.{key}" for key in _unknown_keys(written)]
            try:
                shown = address_of(written, root).shown
            except Refusal as error:
                found.not_understood.append(f"{name}: {error}")
            else:
                found.once_trusted.setdefault("servers", []).append(f"{name} at {shown}")
    return found
