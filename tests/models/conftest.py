import os

import pytest

from tests.models.servers import Vendor

_SUFFIXES = ("_API_KEY", "_TOKEN", "_BASE_URL", "_ENDPOINT", "_PROXY")
_PREFIXES = ("AWS_", "GOOGLE_", "GCLOUD_", "CLOUD_ML_", "CLOUDSDK_", "ANTHROPIC_")


@pytest.fixture
def vendor(monkeypatch, tmp_path):
    """Also clears every key, address and proxy from the environment, and stands in for Ollama."""
    for name in list(os.environ):
        if name.upper().endswith(_SUFFIXES) or name.startswith(_PREFIXES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("LSP_AGENT_HOME", os.environ.get("LSP_AGENT_HOME") or str(tmp_path / "agent"))
    with Vendor() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server
