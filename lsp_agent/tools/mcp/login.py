"""A server's OAuth login."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mcp.client.oauth import (
    AuthorizationHandler,
    Discovery,
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    RegisteredClient,
    ServerSettings,
    StepContext,
    UserAuth,
)

from lsp_agent import storage
from lsp_agent.tools.mcp.config import Address

_LOGINS, _ISSUERS = "mcp-logins-1", "mcp-issuers-1"  # the number is the format's version


def login_of(
    address: Address, handler: AuthorizationHandler | None = None, steps: OAuthSteps | None = None
) -> UserAuth:
    """Returns the stored login, whose tokens the SDK refreshes. Only with a `handler` does it ask for new ones."""
    oauth, client = address.oauth, None
    if oauth.client_id and (issuer := _issuer(address)):
        client = RegisteredClient(issuer=issuer, client_id=oauth.client_id, client_secret=oauth.client_secret)
    callback = f"http://localhost:{oauth.callback_port}/callback" if client and oauth.callback_port else None
    settings = ServerSettings(client=client, redirect_uri=callback, allow_fixed_redirect_uri=bool(callback))
    store = FileOAuthStore(storage.private_folder(storage.home("state")) / _LOGINS, encryption_key=None)
    app = OAuthApp(
        "lsp-agent", store=store, authorization_handler=handler, server_settings={address.url: settings}, steps=steps
    )
    return app.auth(address.url, user_id="local")


async def log_in(address: Address, handler: AuthorizationHandler) -> None:
    """Gets new tokens. A client with no `issuer` is first tied to the one that the server names now.

    Its secret then goes to no other, even if the server later names another.
    """
    if address.oauth.client_id and not _issuer(address):
        finder = _IssuerFinder()
        try:
            await login_of(address, handler, finder).authorize()
        except OAuthError:
            if not finder.issuer:
                raise
        storage.write_private(_issuer_file(address), finder.issuer.encode())
    await login_of(address, handler).authorize()


async def log_out(address: Address) -> None:
    """Forgets the tokens, and the issuer that was found."""
    await login_of(address).delete_tokens()
    _issuer_file(address).unlink(missing_ok=True)


class _IssuerFinder(OAuthSteps):
    """Ends a login as soon as the authorization server is known."""

    issuer = ""

    async def get_client(self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /) -> RegisteredClient:
        self.issuer = discovery.authorization_server.issuer
        raise OAuthError("Only the issuer was wanted", reason="invalid_settings")


def _issuer(address: Address) -> str:
    with suppress(OSError):
        return address.oauth.issuer or _issuer_file(address).read_text()
    return ""


def _issuer_file(address: Address) -> Path:
    return storage.home("state") / _ISSUERS / storage.digest(address.url, address.oauth.client_id)
