"""Bedrock and Vertex, against servers on loopback that check made-up credentials."""

import base64
import hashlib
import hmac
import json
import re
import socket
import struct
import sys
import zlib
from urllib.parse import parse_qs, quote

import pytest

from lsp_agent.errors import ModelError, UsageError
from lsp_agent.models.messages import UserMessage
from lsp_agent.models.providers import known_keys
from lsp_agent.models.routes import find_route
from tests.models.servers import Raw, Says, Vendor, VendorHandler, refusal
from tests.models.test_formats import grown
from tests.models.test_providers import described, opened

CLAUDE = "bedrock/us.anthropic.claude-sonnet-5-6"
SECRET = "made-up-aws-secret"


@pytest.fixture(autouse=True)
def nothing_of_this_machine(vendor, monkeypatch, tmp_path):
    """The libraries find no real credentials, ask no metadata service, and reach only loopback."""
    variables = {
        "HOME": tmp_path,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": tmp_path / "aws-config",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "aws-credentials",
        "BOTO_CONFIG": tmp_path / "boto",
        "NO_GCE_CHECK": "true",
        "CLOUDSDK_CONFIG": tmp_path / "gcloud",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr("google.auth.compute_engine._metadata._NO_GCE_CHECK", True)  # it is read on import
    look_up = socket.getaddrinfo

    def only_loopback(host, *rest, **options):
        assert host in ("127.0.0.1", b"127.0.0.1"), host
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


def frame(payload, **headers):
    """One message of AWS's event stream."""
    named = {f":{name.replace('_', '-')}".encode(): value.encode() for name, value in headers.items()}
    head = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(text)) + text for name, text in named.items())
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(head) + len(body), len(head))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + head + body
    return message + struct.pack(">I", zlib.crc32(message))


def event_stream(*frames):
    return Raw(b"".join(frames), headers={"Content-Type": "application/vnd.amazon.eventstream"})


class BedrockHandler(VendorHandler):
    def answer(self, body):
        if self.headers["Authorization"] != "Bearer made-up-bedrock-key" and not self._is_signed():
            return self.send(Raw({"Message": "The request signature does not match."}, 403), "")
        if "anthropic_version" not in body or body.keys() & {"model", "stream", "cache_control"}:
            return self.send(Raw({"message": "Extra inputs are not permitted"}, 400), "")
        return super().answer(body)

    def send(self, turn, format):
        if isinstance(turn.body, list):
            encoded = (base64.b64encode(json.dumps(event).encode()).decode() for event in turn.body)
            turn = event_stream(*(frame({"bytes": each}, message_type="event") for each in encoded))
        return super().send(turn, format)

    def _is_signed(self):
        """Signature Version 4, worked out from what arrived."""
        form = (
            r"AWS4-HMAC-SHA256 Credential=MADEUP/(\d+/eu-west-1/bedrock/aws4_request), SignedHeaders=(\S+), \w+=(\w+)"
        )
        if not (given := re.fullmatch(form, self.headers["Authorization"] or "")):
            return False
        scope, names, signature = given.groups()
        listed = "".join(f"{name}:{self.headers[name]}\n" for name in names.split(";"))
        canonical = "\n".join(["POST", quote(self.path), "", listed, names, hashlib.sha256(self.raw).hexdigest()])
        digest = hashlib.sha256(canonical.encode()).hexdigest()
        key = f"AWS4{SECRET}".encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{self.headers['X-Amz-Date']}\n{scope}\n{digest}"):
            key = hmac.digest(key, part.encode(), "sha256")
        return key.hex() == signature


@pytest.fixture
def bedrock(nothing_of_this_machine, monkeypatch, tmp_path):
    (tmp_path / "aws-config").write_text("[profile work]\nregion = eu-west-1\n")
    keys = f"aws_access_key_id = MADEUP\naws_secret_access_key = {SECRET}\naws_session_token = made-up-session\n"
    (tmp_path / "aws-credentials").write_text(f"[work]\n{keys}")
    monkeypatch.setenv("AWS_PROFILE", "work")
    with Vendor(handler=BedrockHandler) as server:
        monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", server.url)
        yield server


def tool_round(server, model):
    history = grown(server, model, [UserMessage("Hello")], Says("One.", ("x",)))
    history = grown(server, model, history, Says("Two."))
    assert (history[1].calls[0].name, history[3].text, server.violations) == ("Read", "Two.", [])
    return history[3]


@pytest.mark.parametrize(
    ("model", "version"),
    [
        (CLAUDE, "2026-10-21"),
        ("bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0", "bedrock-2023-05-31"),
        ("bedrock/arn:aws:bedrock:eu-west-1:000000000000:application-inference-profile/abc", "bedrock-2023-05-31"),
    ],
)
def test_bedrock_signs_with_the_aws_profile(bedrock, model, version):
    reply = tool_round(bedrock, model)
    assert bedrock.requests[0]["anthropic_version"] == version
    assert "cache_control" in bedrock.requests[1]["messages"][-1]["content"][-1]
    assert bool(reply.usage.cost) == ("arn:" not in model)
    assert {SECRET, "made-up-session"} <= known_keys()
    assert described(model=model).key_source == "AWS credentials (shared-credentials-file)"


def test_bedrock_takes_an_api_key(bedrock, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "made-up-bedrock-key")
    tool_round(bedrock, CLAUDE)
    assert bedrock.headers[0]["Authorization"].startswith("Bearer") and opened(model=CLAUDE).window == 1_000_000


def test_bedrocks_failures(bedrock, monkeypatch, tmp_path):
    monkeypatch.setattr("lsp_agent.models.remote._FIRST_WAIT", 0)
    throttled = frame({"message": "Too many tokens"}, message_type="exception", exception_type="throttlingException")
    assert bedrock.ask(CLAUDE, event_stream(throttled)).text == "Done."
    with pytest.raises(ModelError, match="not Bedrock's format"):
        bedrock.ask(CLAUDE, event_stream(throttled[:-1] + b"x"))
    (tmp_path / "aws-credentials").write_text("[work]\naws_access_key_id = MADEUP\naws_secret_access_key = wrong\n")
    with pytest.raises(ModelError, match=r"signature does not match\. Check the credentials"):
        bedrock.ask(CLAUDE)
    (tmp_path / "aws-credentials").unlink()
    assert described(model=CLAUDE).problem_kind == "no_key"
    monkeypatch.delenv("AWS_PROFILE")
    assert "needs a region" in described(model=CLAUDE).problem


class VertexHandler(VendorHandler):
    def do_POST(self):
        if self.path != "/token":
            return super().do_POST()
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        claims = json.loads(base64.urlsafe_b64decode(form["assertion"][0].split(".")[1] + "=="))
        assert claims["scope"] == "https://www.googleapis.com/auth/cloud-platform"
        self.server.tokens.append(f"made-up-google-token-{len(self.server.tokens)}")
        return self.send(Raw({"access_token": self.server.tokens[-1], "expires_in": 3600}), "")

    def answer(self, body):
        if self.headers["Authorization"] not in [f"Bearer {token}" for token in self.server.tokens]:
            return self.send(refusal("Request had invalid authentication credentials.", 401), "")
        if "model" in body or ("anthropic_version" in body) != ("/anthropic/" in self.path):
            return self.send(refusal("Extra inputs are not permitted"), "")
        return super().answer(body)


@pytest.fixture
def vertex(nothing_of_this_machine, monkeypatch, tmp_path):
    from cryptography.hazmat.primitives.asymmetric import rsa
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = rsa.generate_private_key(65537, 1024).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    with Vendor(handler=VertexHandler) as server:
        server.tokens = []
        account = {"type": "service_account", "project_id": "made-up", "client_email": "agent@example.com"}
        account |= {"private_key": key.decode(), "token_uri": f"{server.url}/token"}
        (tmp_path / "account.json").write_text(json.dumps(account))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "account.json"))
        monkeypatch.setenv("ANTHROPIC_VERTEX_BASE_URL", f"{server.url}/v1")
        yield server


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("gemini-3.8-flash", "google/models/gemini-3.8-flash:streamGenerateContent?alt=sse"),
        ("claude-haiku-4-5@20251001", "anthropic/models/claude-haiku-4-5@20251001:streamRawPredict"),
    ],
)
def test_vertex_gets_a_token_for_the_service_account(vertex, monkeypatch, model, path):
    monkeypatch.setenv("CLOUD_ML_REGION", "europe-west1")
    assert tool_round(vertex, f"vertex/{model}").usage.cost
    assert vertex.paths[0] == f"/v1/projects/made-up/locations/europe-west1/publishers/{path}"
    assert set(vertex.tokens) <= known_keys()


def test_vertex_renews_a_refused_token(vertex):
    assert vertex.ask("vertex/gemini-3.8-flash", refusal("expired", 401)).text == "Done."
    assert len(vertex.tokens) == 2


def test_vertex_with_a_token_command_or_with_nothing(vertex, monkeypatch):
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS")
    assert "gcloud auth application-default login" in described(model="vertex/gemini-3.8-flash").problem
    vertex.tokens.append("made-up-printed-token")
    table = {"key_command": "echo made-up-printed-token"}
    with pytest.raises(UsageError, match="needs a project"):
        vertex.ask("vertex/gemini-3.8-flash", providers={"vertex": table})
    assert vertex.ask("vertex/gemini-3.8-flash", providers={"vertex": table | {"project": "p"}}).text == "Done."


def test_cloud_credentials_go_to_no_other_address(vendor, bedrock, vertex):
    vendor.ask(CLAUDE)
    vendor.ask("vertex/gemini-3.8-flash", providers={"vertex": {"project": "p"}})
    assert [headers["Authorization"] for headers in vendor.headers] == [None, None]


@pytest.mark.parametrize(
    ("provider", "region", "host"),
    [
        ("bedrock", "us-east-1", "bedrock-runtime.us-east-1.amazonaws.com"),
        ("vertex", None, "aiplatform.googleapis.com"),
        ("vertex", "eu", "aiplatform.eu.rep.googleapis.com"),
        ("vertex", "us-east5", "us-east5-aiplatform.googleapis.com"),
    ],
)
def test_a_region_gives_the_address(vendor, provider, region, host):
    settings = vendor.settings("x", base_url=None, providers={provider: {"region": region}})
    assert find_route(provider, settings).url == f"https://{host}"
    with pytest.raises(UsageError, match="not a region"):
        find_route(provider, vendor.settings("x", providers={provider: {"region": "elsewhere.test/"}}))


@pytest.mark.parametrize(("model", "library"), [(CLAUDE, "botocore.session"), ("vertex/gemini-3", "google.auth")])
def test_a_missing_extra_is_named(monkeypatch, model, library):
    monkeypatch.delitem(sys.modules, "lsp_agent.models.clouds.bedrock", raising=False)
    monkeypatch.setitem(sys.modules, library, None)
    assert f"pip install '.[{model.partition('/')[0]}]'" in described(model=model).problem
