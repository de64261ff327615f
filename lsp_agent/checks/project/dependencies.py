"""Tells an import that installing the project's dependencies would cure from one that is wrong."""

import re
from pathlib import Path

from lsp_agent.checks.project.config import parsed, value_at
from lsp_agent.checks.project.files import Files
from lsp_agent.checks.specs import Language
from lsp_agent.process.environment import environment_of

# Well-known Python packages that are imported under quite another name.
_DISTRIBUTIONS = {"bs4": "beautifulsoup4", "cv2": "opencv-python", "PIL": "pillow", "sklearn": "scikit-learn"}


def awaits_install(module: str, importer: Path, language: Language, files: Files) -> bool:
    """Whether a module's package is among the dependencies of the importer's project, and is not installed."""
    found = re.match(r"@[^/]+/[^/]+|[^./]+", module)
    if not found or language.name not in ("python", "typescript"):
        return False
    package = found[0]
    listed = _listing(package, language)
    for folder in files.upward(importer.parent):
        if (folder / "node_modules" / package).exists():  # so it is the path inside it that is wrong
            return False
        manifests = (path for pattern in language.manifests for path in files.matching(folder, pattern))
        if any("lock" not in path.name and listed.search(files.text(path) or "") for path in manifests):
            return not _is_installed(package, folder)
    return language.name == "typescript" and _may_come_with_others(package, importer, language, files)


def _listing(package: str, language: Language) -> re.Pattern[str]:
    """Returns a pattern for a package's entry in a manifest."""
    name = re.sub(r"\\?[-_]", "[-_]", re.escape(package))
    if language.name == "python":  # `yaml` comes from PyYAML, and `dateutil` from python-dateutil
        name = _DISTRIBUTIONS.get(package) or rf"(?:py|python[-_])?{name}(?:[-_]?python)?"
    return re.compile(rf"""(?:^\s*|["']){name}(?:["']\s*[:,\]]|\s*[<>=~!;\[]|\s*$)""", re.I | re.M)


def _is_installed(package: str, folder: Path) -> bool:
    places = environment_of(folder, folder).site_packages
    return any((place / package).exists() or (place / f"{package}.py").exists() for place in places)


def _may_come_with_others(package: str, importer: Path, language: Language, files: Files) -> bool:
    """Whether installing the importer's dependencies could bring `package`, as jest brings `@jest/globals`."""
    folder = next((place for place in files.upward(importer.parent) if files.is_file(place / "package.json")), None)
    if folder is None or (folder / "node_modules").exists():
        return False
    if locks := [folder / name for name in language.manifests if "lock" in name and files.is_file(folder / name)]:
        return any(package in (files.text(lock) or "") for lock in locks)
    manifest = parsed("package.json", files.text(folder / "package.json") or "")
    tables = (value_at(manifest, key) for key in ("dependencies", "devDependencies"))
    listed = [name for table in tables if isinstance(table, dict) for name in table]
    places = [place / "node_modules" for place in files.upward(folder)]
    return any(not any((place / name).exists() for place in places) for name in listed)
