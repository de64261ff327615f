"""Claude on Amazon Bedrock: InvokeModel's form of the Messages format, and AWS credentials through botocore."""

import asyncio
import base64
import json
import re
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

import msgspec

from lsp_agent.errors import ModelError, UsageError
from lsp_agent.models.clouds.claude import CloudClaude
from lsp_agent.models.failures import error_text
from lsp_agent.models.formats.wire import Json
from lsp_agent.models.keys import remember_secret
from lsp_agent.models.messages import Request
from lsp_agent.models.remedies import missing_extra

try:
    import botocore.session
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.eventstream import EventStreamBuffer, ParserError
    from botocore.exceptions import BotoCoreError, ClientError
except ImportError:
    raise UsageError(missing_extra("Bedrock", "bedrock")) from None

_FIRST_API_VERSION = "bedrock-2023-05-31"
_OLDER_MODEL = r"-v\d|^arn:"  # these take only the first version, and an ARN does not say which model it is
_REMEDY = "Set AWS_PROFILE, run `aws sso login`, or set AWS_BEARER_TOKEN_BEDROCK."


class Bedrock(CloudClaude):
    """Claude at Bedrock's path, which also says that the reply is streamed."""

    version = ""

    @property
    def path(self) -> str:
        return f"/model/{quote(self.target.id, safe=':')}/invoke-with-response-stream"

    def envelope(self, request: Request, history: list[msgspec.Raw]) -> Json:
        body = super().envelope(request, history)
        del body["stream"]
        if re.search(_OLDER_MODEL, self.target.id):
            body["anthropic_version"] = _FIRST_API_VERSION
        return body


class AwsAuth:
    """Signs each request with whatever AWS's usual chain finds: variables, a profile, SSO or a role."""

    def __init__(self, region: str) -> None:
        """Finds the credentials. That may run a program or make a request, so call it in a thread."""
        self._region, self._credentials = region, _find_credentials()

    @property
    def origin(self) -> str:
        return f"AWS credentials ({self._credentials.method})"

    async def headers(self, url: str, body: bytes) -> dict[str, str]:
        return await asyncio.to_thread(self._sign, url, body)

    async def renew(self) -> bool:
        self._credentials = await asyncio.to_thread(_find_credentials)  # the user may have logged in again
        return True

    def _sign(self, url: str, body: bytes) -> dict[str, str]:
        try:
            current = self._credentials.get_frozen_credentials()  # refreshes them when they are about to expire
        except (BotoCoreError, ClientError, RuntimeError) as error:
            raise _unusable(error) from None
        remember_secret(current.secret_key)
        remember_secret(current.token or "")
        request = AWSRequest("POST", url, data=body)
        SigV4Auth(current, "bedrock", self._region).add_auth(request)
        return dict(request.headers)


def profile_region() -> str | None:
    """Returns the region of the AWS profile in use."""
    try:
        region: str | None = botocore.session.Session().get_config_variable("region")
    except BotoCoreError as error:
        raise _unusable(error) from None
    return region


async def decode_events(chunks: AsyncIterator[bytes]) -> AsyncIterator[str]:
    """Unpacks AWS's binary event stream into the events of the Messages format."""
    frames = EventStreamBuffer()
    async for chunk in chunks:
        frames.add_data(chunk)
        try:
            events = [_event(frame.headers, frame.payload) for frame in frames]
        except (ParserError, ValueError, LookupError) as error:
            raise ModelError(f"This is not Bedrock's format ({error_text(error)}).", kind="bad_reply") from None
        for event in events:
            yield event


def _event(headers: dict[str, str], payload: bytes) -> str:
    if headers[":message-type"] == "event":
        return base64.b64decode(json.loads(payload).get("bytes", "")).decode()
    kind = headers.get(":exception-type") or headers.get(":error-code")
    message = headers.get(":error-message") or error_text(json.loads(payload))
    return json.dumps({"type": "error", "error": {"type": kind, "message": message}})


def _find_credentials() -> Any:
    try:
        credentials = botocore.session.Session().get_credentials()
    except (BotoCoreError, ClientError) as error:
        raise _unusable(error) from None
    if not credentials:
        raise UsageError(f"No AWS credentials were found. {_REMEDY}", kind="no_key")
    return credentials


def _unusable(error: Exception) -> UsageError:
    return UsageError(f"The AWS credentials cannot be used ({error_text(error)}). {_REMEDY}", kind="bad_key")
