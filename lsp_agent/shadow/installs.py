"""Notices a project that is installed as a copy of its code, which no edit reaches."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from lsp_agent.process.environment import environment_of
from lsp_agent.shadow.visit import Doubt


def copied_installs(folder: Path, top: Path) -> list[Doubt]:
    """Returns a doubt for each package under `top` that the environment for `folder` has installed, not editable."""
    doubts = []
    for packages in environment_of(folder, top).site_packages:
        for record in packages.glob("*.dist-info/direct_url.json"):
            with suppress(OSError):
                text = record.read_text("utf-8", "replace")
                url = re.search(r'"url": *"file://(?:/(?=\w:))?([^"]+)"', text)
                if url and '"dir_info"' in text and not re.search(r'"editable": *true', text):
                    source = Path(os.path.realpath(unquote(url[1])))
                    if source.is_relative_to(top):
                        name = record.parent.name.partition("-")[0]
                        cause = f"{name} is installed as a copy, not editable, so Python may import old code"
                        doubts.append(Doubt(cause, only_python=True))
    return doubts
