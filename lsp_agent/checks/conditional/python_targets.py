"""Works out which platform and version of Python a type checker checks for."""

import os
import re
import sys
from typing import Any

from lsp_agent.checks.conditional.python import GUESS
from lsp_agent.checks.project.config import parsed, value_at
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.project.plan import Job

# The settings of mypy, pyright and ty.
_VERSION_KEYS = ("python_version", "pythonVersion", "environment.python-version")
_PLATFORM_KEYS = ("platform", "pythonPlatform", "environment.python-platform")
_UNFOLLOWED_KEYS = ("extends", "executionEnvironments")  # with these, pyright may get its version from elsewhere
_OLDEST, _NEWEST = (3, 9), (3, 99)


def systems_for(job: Job, files: Files) -> list[dict[str, object]]:
    """Returns the values of `sys.platform` and the like. Where they are in doubt, it returns each extreme."""
    platform = (_setting(job.usage.settings, _PLATFORM_KEYS) or sys.platform).lower().replace("windows", "win32")
    system: dict[str, object] = {}
    if platform != "all":
        system["sys.platform"] = platform
        if job.spec.name != "mypy":  # which does not go by `os.name`
            system["os.name"] = os.name if platform == sys.platform else "nt" if platform == "win32" else "posix"
    version = _version_for(job, files)
    lowest, highest = (version, (*version, 99)) if version else (_OLDEST, _NEWEST)
    return [system | {"sys.version_info": lowest, GUESS: False}, system | {"sys.version_info": highest, GUESS: True}]


def _version_for(job: Job, files: Files) -> tuple[int, int] | None:
    settings = job.usage.settings
    if option := re.search(r"--python-version[= ](\S+)", " ".join(job.usage.options)):
        return _version_in(option[1])
    if any(value_at(settings, key) for key in _UNFOLLOWED_KEYS):
        return None
    if stated := _setting(settings, _VERSION_KEYS):
        return _version_in(stated)
    if job.spec.name == "ty":
        project = parsed("pyproject.toml", files.text(job.usage.folder / "pyproject.toml") or "")
        if lowest := re.search(r"(?:>=?|~=|==)\s*([\d.]+)", str(value_at(project, "project.requires-python"))):
            return _version_in(lowest[1])
    environment = job.launch.environment
    if not environment.python or (job.spec.name == "mypy" and environment.python not in job.launch.program.parents):
        return None  # mypy goes by the Python that it is installed in
    named = re.findall(r"(?m)^version\w* *=(.*)", files.text(environment.python / "pyvenv.cfg") or "")
    return _version_in(" ".join([*named, *(folder.parent.name for folder in environment.site_packages)]))


def _setting(settings: Any, keys: tuple[str, ...]) -> str:
    return next((str(value) for key in keys if (value := value_at(settings, key))), "")


def _version_in(text: str) -> tuple[int, int] | None:
    found = re.search(r"(\d)\.(\d+)", text)
    return (int(found[1]), int(found[2])) if found else None
