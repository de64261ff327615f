"""The language servers that we know, as data."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from lsp_agent.settings.servers import ServerSettings

_LANGUAGE_IDS = {
    "typescript": ".ts .mts .cts",
    "typescriptreact": ".tsx",
    "javascript": ".js .mjs .cjs",
    "javascriptreact": ".jsx",
    "c": ".c",
    "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
}
_LANGUAGE_OF = {suffix: name for name, suffixes in _LANGUAGE_IDS.items() for suffix in suffixes.split()}
_INTERPRETERS = {"#!python": rb"python|pypy|uv +run", "#!node": rb"node|tsx|bun|deno"}


def script_kind(path: Path) -> str:
    """What stands for the extension of a script that has none."""
    if "." not in path.name and os.path.isfile(path):
        with suppress(OSError), path.open("rb") as file:
            line = file.readline(200)
            return next((kind for kind, names in _INTERPRETERS.items() if re.match(rb"#!.*\b(%s)" % names, line)), "")
    return ""


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    command: tuple[str, ...]
    extensions: tuple[str, ...]
    kin: tuple[str, ...] = ()  # the extensions of files that may use this language's code, though it cannot check them
    language: str = ""  # of the servers for one language, the first that can run is used
    options: dict[str, Any] = {}  # initializationOptions
    settings: dict[str, Any] = {}  # answers to workspace/configuration, by section
    runs_code: bool = True  # the project's, so it needs trust
    chosen_by: tuple[tuple[str, str], ...] = ()  # used only by a project that has such a file, with such text in it
    markers: tuple[str, ...] = ()  # a folder with one of these files is a project, and gets its own server
    outer_marker: str = ""  # the same, unless it is inside another project
    configs: tuple[str, ...] = ()  # patterns for the files that it takes its settings from
    asked_by: Literal["standard", "workspace", "tsserver", "cargo"] = "standard"
    opens_all: bool = True  # False if it answers for files that are not open
    sees_new_files: bool = False  # those that exist only in memory
    reports_status: bool = False  # it answers with nothing until it has said that it is ready
    settle: float = 1  # how many seconds of silence end a push server's answer
    includes: bool = False  # a file can depend only on one that it names
    lints: tuple[str, ...] = ()  # for a linter, which judges each file alone: the codes that are errors
    canary: str = ")]}'\""  # a line that it must object to, if it is really looking at a file
    blind_spot: str = ""
    spoiled_by: str = ""  # after an error with these words it keeps stale state, and is started anew

    def reads(self, path: Path) -> bool:
        return (script_kind(path) or path.name).endswith(self.extensions)

    def passes_over(self, path: Path) -> bool:
        return (script_kind(path) or path.name).endswith(self.kin) and not self.reads(path)

    def is_set_by(self, path: Path) -> bool:
        return any(fnmatchcase(path.name, pattern) for pattern in self.configs)

    def language_id(self, path: Path) -> str:
        return _LANGUAGE_OF.get(path.suffix) or self.language


_PYTHON = Spec(
    name="ty",
    command=("ty", "server"),
    extensions=(".py", ".pyi", ".pyw", ".ipynb", "#!python"),
    kin=(".pyx", ".pxd", ".qmd"),
    language="python",
    markers=("pyproject.toml", "ty.toml", "pyrightconfig.json", "setup.py"),
    configs=("pyproject.toml", "ty.toml", "pyrightconfig.json"),
    canary=")",
)
_BAD_FORMATS = ("F501", "F502", "F503", "F505", "F506", "F507", "F508", "F509", "F521", "F524", "F525")
_PYRIGHT = (("pyrightconfig.json", ""), ("pyproject.toml", "[tool.pyright"))
_TYPESCRIPT = Spec(
    name="tsc",
    command=("tsc", "--lsp", "--stdio"),
    extensions=(".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"),
    kin=(".vue", ".svelte", ".astro", ".mdx", "#!node"),
    language="typescript",
    configs=("tsconfig*.json", "jsconfig*.json", "package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock"),
    canary=";lspAgentCanary;",
)
_NO_DOWNLOADS = {"disableAutomaticTypeAcquisition": True, "tsserver": {"automaticTypeAcquisition": {"enabled": False}}}

BUILT_IN = (
    replace(
        _PYTHON,
        name="basedpyright",
        command=("basedpyright-langserver", "--stdio"),
        chosen_by=(("pyproject.toml", "[tool.basedpyright"),),
    ),
    replace(_PYTHON, name="pyright", command=("pyright-langserver", "--stdio"), chosen_by=_PYRIGHT),
    replace(_PYTHON, options={"diagnosticMode": "workspace"}, runs_code=False, asked_by="workspace", opens_all=False),
    replace(
        _PYTHON,
        name="ruff",
        command=("ruff", "server"),
        runs_code=False,
        configs=("pyproject.toml", "ruff.toml", ".ruff.toml"),
        # Code that fails, or cannot mean what it says. The rest is style, or a matter of opinion.
        lints=("invalid-syntax", "F62", "F63", "F70", "F82", *_BAD_FORMATS),
    ),
    replace(
        _TYPESCRIPT,
        settings={"js/ts": _NO_DOWNLOADS, "typescript": _NO_DOWNLOADS},
        runs_code=False,
        opens_all=False,
        sees_new_files=True,
    ),
    replace(
        _TYPESCRIPT,
        name="typescript-language-server",
        command=("typescript-language-server", "--stdio"),
        options={"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
        asked_by="tsserver",
    ),
    Spec(
        name="gopls",
        command=("gopls",),
        extensions=(".go",),
        kin=(".templ",),
        language="go",
        options={"pullDiagnostics": True, "diagnosticsTrigger": "Save", "staticcheck": False},
        markers=("go.mod",),
        configs=("go.mod", "go.sum", "go.work"),
        opens_all=False,
        sees_new_files=True,
        spoiled_by="import cycle",
        canary="",  # it refuses to answer for a file that it does not build
    ),
    Spec(
        name="cargo",
        command=("cargo", "check", "--workspace", "--all-targets", "--keep-going"),
        extensions=(".rs",),
        language="rust",
        markers=("Cargo.lock",),
        outer_marker="Cargo.toml",
        configs=("Cargo.toml", "rust-toolchain.toml"),
        asked_by="cargo",
        blind_spot="Rust doc tests, and code behind features or platforms that are off by default",
    ),
    Spec(
        name="rust-analyzer",
        command=("rust-analyzer",),
        extensions=(".rs",),
        language="rust",
        # `cargo check` sees only the disk. An unresolved name is among the experimental diagnostics.
        options={
            "checkOnSave": False,
            "cachePriming": {"enable": False},
            "diagnostics": {"experimental": {"enable": True}},
        },
        markers=("Cargo.lock",),
        outer_marker="Cargo.toml",
        configs=("Cargo.toml", "rust-toolchain.toml", "rust-analyzer.toml", "build.rs"),
        sees_new_files=True,
        reports_status=True,
        canary='fn lsp_agent_canary() -> u8 { "" }',
        blind_spot="Rust's borrow check, and other errors that only `cargo check` finds",
    ),
    Spec(
        name="clangd",
        command=("clangd", "--use-dirty-headers", "--background-index=false", "--clang-tidy=false"),
        extensions=(".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"),
        kin=(".inc", ".inl", ".ipp", ".tpp", ".cppm", ".ixx", ".cu", ".cuh", ".m", ".mm", ".ino"),
        language="cpp",
        runs_code=False,
        configs=("compile_commands.json", "compile_flags.txt", ".clangd"),
        settle=0,
        includes=True,
        canary="int lsp_agent_canary = lsp_agent_undeclared;",
        blind_spot="linking of C and C++",
    ),
)


def specs(tables: Mapping[str, ServerSettings]) -> list[Spec]:
    """The user's own servers, then the built-in ones as the user altered them."""
    known = {spec.name: spec for spec in BUILT_IN}
    added = [_added(name, table) for name, table in tables.items() if name not in known]
    result = []
    for spec in (*added, *BUILT_IN):
        table = tables.get(spec.name, ServerSettings())
        if table.enabled:
            result.append(
                replace(
                    spec,
                    command=table.command or spec.command,
                    extensions=_dotted(table.extensions) or spec.extensions,
                    kin=(*spec.extensions, *spec.kin) if table.extensions else spec.kin,
                    language=table.language or spec.language,
                    options={**spec.options, **table.options},
                    settings={**spec.settings, **table.settings},
                    runs_code=spec.runs_code if table.runs_code is None else table.runs_code,
                )
            )
    return result


def _added(name: str, table: ServerSettings) -> Spec:
    extensions = _dotted(table.extensions)
    same = next((spec for spec in BUILT_IN if set(extensions) & set(spec.extensions)), None)
    spec = Spec(name=name, command=(name,), extensions=(), language="".join(extensions[:1]).lstrip("."))
    if same:
        return replace(spec, language=same.language, markers=same.markers, kin=(*same.extensions, *same.kin))
    return spec


def _dotted(extensions: tuple[str, ...]) -> tuple[str, ...]:
    return tuple("." + extension.lstrip(".") for extension in extensions)
