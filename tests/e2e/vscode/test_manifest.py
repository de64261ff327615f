"""What the extension has to repeat of the server, and its settings' scope."""

import json
import re
from pathlib import Path
from typing import get_args

from lsp_agent.models.presets import PRESETS
from lsp_agent.settings.schema import Mode
from lsp_agent.version import VERSION

EXTENSION = Path(__file__).parents[3] / "editors/vscode"
SETTINGS = json.loads((EXTENSION / "package.json").read_text())["contributes"]["configuration"]["properties"]


def test_every_providers_key_can_be_stored():
    offered = re.findall(r"^  ([A-Z_]+):", (EXTENSION / "src/keys.ts").read_text(), re.MULTILINE)
    assert set(offered) == {preset.keys[0] for preset in PRESETS.values() if preset.keys and not preset.cloud}


def test_the_version_is_the_servers():
    assert json.loads((EXTENSION / "package.json").read_text())["version"] == VERSION


def test_the_modes_are_the_servers():
    assert set(SETTINGS["lspAgent.mode"]["enum"]) == {"", *get_args(Mode)}


def test_no_setting_can_come_from_a_workspace():
    assert {setting["scope"] for setting in SETTINGS.values()} == {"machine"}


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (EXTENSION / "package-lock.json").read_text()
