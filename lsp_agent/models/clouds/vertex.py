"""Gemini and Claude on Google's Vertex AI, with Google's credentials through google-auth."""

import asyncio
from typing import Any
from urllib.parse import quote

from lsp_agent.errors import UsageError
from lsp_agent.models.auth import bearer
from lsp_agent.models.clouds.claude import CloudClaude
from lsp_agent.models.failures import Transient, error_text
from lsp_agent.models.formats.gemini import Gemini
from lsp_agent.models.formats.wire import Target
from lsp_agent.models.keys import remember_secret
from lsp_agent.models.remedies import missing_extra

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_REMEDY = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."


class VertexGemini(Gemini):
    """Gemini's format, at Vertex's path."""

    version = "/v1"
    key_headers = staticmethod(bearer)

    @property
    def path(self) -> str:
        return f"{_model_path(self.target, 'google')}:streamGenerateContent?alt=sse"


class VertexClaude(CloudClaude):
    """Claude at Vertex's path."""

    @property
    def path(self) -> str:
        return f"{_model_path(self.target, 'anthropic')}:streamRawPredict"


def _model_path(target: Target, publisher: str) -> str:
    project, model = quote(target.project, safe=":"), quote(target.id, safe="@")
    return f"/v1/projects/{project}/locations/{target.region}/publishers/{publisher}/models/{model}"


class GoogleAuth:
    """Authenticates with Google's Application Default Credentials."""

    origin = "Google's Application Default Credentials"

    def __init__(self) -> None:
        """Finds the credentials. That may run a program or make a request, so call it in a thread."""
        self._credentials, self.project = _find_credentials()
        self._refreshing = asyncio.Lock()

    async def headers(self, url: str, body: bytes) -> dict[str, str]:
        async with self._refreshing:
            if not self._credentials.valid:
                await asyncio.to_thread(self._refresh)
        headers = bearer(self._credentials.token)
        if self._credentials.quota_project_id:
            headers["x-goog-user-project"] = self._credentials.quota_project_id
        return headers

    async def renew(self) -> bool:
        self._credentials, _ = await asyncio.to_thread(_find_credentials)  # the user may have logged in again
        return True

    def _refresh(self) -> None:
        from google.auth.exceptions import GoogleAuthError, TransportError
        from google.auth.transport.requests import Request

        try:
            self._credentials.refresh(Request())
        except TransportError as error:
            raise Transient(f"Google gave no token ({error_text(error)}).", "network", retries=1) from None
        except GoogleAuthError as error:
            text = f"Google refused the credentials ({error_text(error.args[0])}). {_REMEDY}"
            raise UsageError(text, kind="bad_key") from None
        remember_secret(self._credentials.token)


def _find_credentials() -> tuple[Any, str | None]:
    """The credentials, and the project that comes with them."""
    try:
        import google.auth
        import google.auth.transport.requests
    except ImportError:
        raise UsageError(missing_extra("Vertex", "vertex")) from None
    try:
        return google.auth.default(scopes=_SCOPES)
    except google.auth.exceptions.GoogleAuthError as error:
        text = f"No Google credentials can be used ({error_text(error.args[0])}). {_REMEDY}"
        raise UsageError(text, kind="no_key") from None
