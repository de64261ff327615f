"""Makes any Python that starts in a copy import the copy's code, though an editable install names the real folder.

This runs in the project's interpreter, which may be old, so it uses nothing of lsp-agent's.
"""

import contextlib
import importlib.machinery
import importlib.util
import os
import sys

# The real folders and their copies, in turn.
_FOLDERS = os.environ.get("LSP_AGENT_COPIES", "").split(os.pathsep)


def _in_copy(path: str) -> str:
    real_path = os.path.realpath(path) if os.path.isabs(path) and "site-packages" not in path else ""
    for at in range(0, len(_FOLDERS) - 1, 2):
        if (real_path + os.sep).startswith(_FOLDERS[at] + os.sep):
            return _FOLDERS[at + 1] + real_path[len(_FOLDERS[at]) :]
    return path


def _hidden_entries() -> "list[str]":
    """Returns the copies of the folders that `.pth` files name. Python drops those that confinement has hidden."""
    found = []
    for packages in [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]:
        for name in sorted(name for name in os.listdir(packages) if name.endswith(".pth")):
            with contextlib.suppress(OSError), open(os.path.join(packages, name), "rb") as file:
                lines = [line.rstrip().decode(sys.getfilesystemencoding(), "surrogateescape") for line in file]
                found += [_in_copy(line) for line in lines if _in_copy(line) != line and not os.path.exists(line)]
    return found


def _repoint() -> None:
    sys.path[:] = [_in_copy(path) for path in sys.path] + _hidden_entries()
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools maps each package to its folder
            mapping, namespaces = getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})
            mapping.update({package: _in_copy(path) for package, path in mapping.items()})
            namespaces.update({package: [_in_copy(path) for path in paths] for package, paths in namespaces.items()})
        elif name == "editables.redirector":  # so do hatchling and pdm, through this library
            redirections = getattr(module.RedirectingFinder, "_redirections", {})
            redirections.update({package: _in_copy(path) for package, path in redirections.items()})


def _run_the_hidden_one() -> None:
    """Runs the `sitecustomize` that this one stands before, if there is one."""
    others = [path for path in sys.path if os.path.abspath(path) != os.path.dirname(os.path.abspath(__file__))]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    _repoint()
    _run_the_hidden_one()
