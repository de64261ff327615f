"""pygls's JSON-RPC with LSP's types, made to answer whatever it is sent."""

import logging
from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import getitem
from typing import Any, get_type_hints

import cattrs
import msgspec
from lsprotocol import converters
from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcParseError,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import JsonRPCProtocol

_LARGEST_NUMBER = 2**31 - 1
_OPTIONAL = {("trace",), ("clientInfo",), ("locale",), ("processId",), ("workDoneToken",), ("partialResultToken",)}
_WITH_OPTIONAL_PARTS = ("capabilities", "context")


class Protocol(JsonRPCProtocol):
    """Reads, checks and dispatches LSP messages.

    It is not pygls's `LanguageServerProtocol`, whose copy of a document goes wrong at form feeds and U+2028.
    """

    _initialized = _shut_down = False

    def get_message_type(self, method: str) -> type[Any] | None:
        """Gives pygls the type of a method's request."""
        return lsp.METHOD_TO_TYPES.get(method, (None, None))[0]

    def get_result_type(self, method: str) -> type[Any] | None:
        """Gives pygls the type of a method's response."""
        return lsp.METHOD_TO_TYPES.get(method, (None, None))[1]

    def prepare(self, *methods: str) -> None:
        """Generates the code that reads these methods' messages, which takes tens of milliseconds."""
        for method in methods:
            self._converter.get_structure_hook(self.get_message_type(method))

    def structure_message(self, data: dict[str, Any]) -> dict[str, Any]:
        """Leaves the typing to `handle_message`, where a failure can be answered."""
        return data

    def handle_message(self, message: Any) -> None:
        """Dispatches a message, or answers that it cannot be."""
        if not isinstance(message, dict) or not isinstance(message.get("id"), int | str | None):
            return self._refuse(
                None, JsonRpcInvalidRequest("A message must be an object, with a number or string as id.")
            )
        if "method" in message and (error := self._out_of_turn(message["method"])):
            return self._refuse(message["id"], error) if "id" in message else None
        try:
            typed = self._typed(message)
        except JsonRpcException as error:
            cause = "; ".join(cattrs.transform_error(error.__cause__ or error))
            return self._off_schema(message, JsonRpcInvalidParams(f"The message does not fit LSP's schema: {cause}"))
        self._initialized |= message.get("method") == lsp.INITIALIZE
        self._shut_down |= message.get("method") == lsp.SHUTDOWN
        super().handle_message(typed)
        return None

    def unreadable(self, error: Exception, _: object) -> None:
        """Answers a message that is not JSON."""
        self._refuse(None, JsonRpcParseError(f"The message is not JSON: {error}"))

    def _out_of_turn(self, method: object) -> JsonRpcException | None:
        """Returns the error that LSP prescribes for a message before `initialize` or after `shutdown`."""
        if method == lsp.EXIT:
            return None
        if self._shut_down:
            return JsonRpcInvalidRequest("The server has been shut down. Send `exit`.")
        if not self._initialized and method != lsp.INITIALIZE:
            return JsonRpcServerNotInitialized("Send `initialize` first.")
        return None

    def _typed(self, message: dict[str, Any]) -> Any:
        """The message as LSP's types, without the optional parts that hold values we do not know."""
        optional = "params" if "method" in message else "result"
        while True:
            try:
                return super().structure_message({optional: None, **message, "jsonrpc": "2.0"})
            except JsonRpcException as error:
                if not _drop_unknown(message, error.__cause__):
                    raise

    def _off_schema(self, message: dict[str, Any], error: JsonRpcException) -> None:
        if "id" not in message:
            logging.getLogger(__name__).warning("Ignored %s. %s", message.get("method"), error)
        elif "method" in message or message["id"] not in self._request_futures:
            self._refuse(message["id"], error)
        else:
            self._handle_response(message["id"], None, error.to_response_error())

    def _refuse(self, id: int | str | None, error: JsonRpcException) -> None:
        self._send_data({"jsonrpc": "2.0", "id": id, "error": {"code": error.code, "message": error.message}})


def converter() -> cattrs.Converter:
    """Makes lsprotocol's converter, set to read the values that editors send beyond its schema."""
    result = converters.get_converter()
    # Editors pass on other servers' diagnostics, whose ranges may end at 2^32-1 to say "the end".
    result.register_structure_hook(
        lsp.Position, lambda value, _: lsp.Position(_in_range(value["line"]), _in_range(value["character"]))
    )
    # A diagnostic's message may be MarkupContent, which would otherwise become the text of a dict.
    result.register_structure_hook(
        str, lambda value, _: str(value.get("value", value) if isinstance(value, dict) else value)
    )
    result.register_structure_hook(
        lsp.NotebookCellKind, lambda value, kind: kind.Code if value == kind.Code else kind.Markup
    )
    for kind in (lsp.TextDocumentItem, lsp.VersionedTextDocumentIdentifier):
        result.register_structure_hook(kind, partial(_with_any_version, result.get_structure_hook(kind)))
    return result


def _with_any_version(structure: Callable[[Any, Any], Any], value: dict[str, Any], kind: type[Any]) -> Any:
    """Reads a document whose version may be null or too large. It then has none, but its text still counts."""
    if isinstance(version := value.get("version"), int) and abs(version) <= _LARGEST_NUMBER:
        return structure(value, kind)
    document = structure(value | {"version": 0}, kind)
    object.__setattr__(document, "version", None)  # past the validator
    return document


def _in_range(number: float) -> int:
    return int(min(max(number, 0), _LARGEST_NUMBER))


def _drop_unknown(message: dict[str, Any], error: BaseException | None) -> bool:
    """Removes the values that `error` names, as LSP asks. Returns whether there were any that may be removed."""
    present = dict.fromkeys(_present_part(message, path) for path in _paths(error))
    paths = [path for path in present if path[:1] == ("params",) and _is_dispensable(path[1:])]
    # Inner values and later items go first, so that the other paths still hold.
    for *way, last in sorted(paths, reverse=True):
        del reduce(getitem, way, message)[last]
    return bool(paths)


def _present_part(value: Any, path: tuple[Any, ...]) -> tuple[Any, ...]:
    """As much of `path` as exists. Where a required value is missing, that is the object which lacks it."""
    for depth, step in enumerate(path):
        if not (step in value if isinstance(value, dict) else isinstance(value, list) and isinstance(step, int)):
            return path[:depth]
        value = value[step]
    return path


def _is_dispensable(path: tuple[Any, ...]) -> bool:
    """Whether a value may be dropped. None that describes a document may, or our copy would go wrong."""
    return path[:1] in _OPTIONAL or (len(path) > 1 and path[0] in _WITH_OPTIONAL_PARTS)


def _paths(error: BaseException | None) -> Iterator[tuple[Any, ...]]:
    """The keys and indexes that lead to each value that cattrs could not read."""
    if not isinstance(error, cattrs.ClassValidationError | cattrs.IterableValidationError):
        yield ()
        return
    located, others = error.group_exceptions()
    if others:
        yield ()
        return
    for inner, note in located:
        step = _camel_case(note.name) if isinstance(note, cattrs.AttributeValidationNote) else note.index
        yield from ((step, *rest) for rest in _paths(inner))


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


def argument_for(handler: Callable[..., object], given: object, name: str) -> Any:
    """Converts `given` to the type of the handler's `argument`."""
    try:  # Lua cannot tell an empty object from an empty list
        return msgspec.convert(given or {}, get_type_hints(handler)["argument"])
    except msgspec.ValidationError as error:
        raise JsonRpcInvalidParams(f"Wrong argument for {name}: {error}") from None
