"""Finds a CMake project's tests, and the commands that build them in a folder of our own."""

import json
import re
from contextlib import suppress
from pathlib import Path, PurePath

from lsp_agent.checks.backends.tests.project import Project
from lsp_agent.checks.backends.tests.runners import language_of
from lsp_agent.checks.project.projects import is_header
from lsp_agent.process.children import usable_cores

_ENABLES_TESTING = re.compile(r"(?im)^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest\b)")
_ADDS_A_TEST = re.compile(r"(?im)^\s*(?:add_test|\w+_(?:add|discover)_tests)\s*\(")
_OPTION = re.compile(r"(?im)^\s*(?:cmake_dependent_)?option\s*\(\s*(\w+)")
_SETTING = re.compile(r"""-D ?(\w+)(?::BOOL)?=["']?([^\s"']*)""")
_CI_FILE = re.compile(r"\.github/workflows/.*|\.circleci/.*|\.(?:gitlab-ci|travis)\.yml|azure-pipelines\.yml")
_FILE_API = ".cmake/api/v1"
_NEVER_TESTED = re.compile(r"(?i)(?:^|/)(?:examples?|samples?|demos?|docs?|fuzz\w*|bench\w*)/")


def is_cmake_file(path: PurePath) -> bool:
    """Tells whether a file is written in CMake's language."""
    return path.name == "CMakeLists.txt" or path.suffix == ".cmake"


def files_that_add_tests(project: Project, folder: Path) -> tuple[str, ...]:
    """Returns the CMake files under `folder` that add tests, if testing is enabled at all."""
    texts = _texts(project, folder)
    if not any(map(_ENABLES_TESTING.search, texts.values())):
        return ()
    return tuple(name for name, text in texts.items() if _ADDS_A_TEST.search(text))


def build_commands(project: Project, folder: Path) -> tuple[str, ...]:
    """Returns the shell commands that configure and build the project in `{build}`."""
    configure = "cmake -S . -B {build} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    if options := _options_to_turn_on(project, folder):  # one may need a library that only CI has
        turned_on, unset = (" ".join(map(word.format, options)) for word in ("-D{}=ON", "-U{}"))
        configure = f"({configure} {turned_on} || {configure} {unset})"
    # CMake's file API: this empty file asks for the list of the files that it reads.
    queries = f"{{build}}/{_FILE_API}/query"
    ask = f"cmake -E make_directory {queries} && cmake -E touch {queries}/cmakeFiles-v1"
    return ask, configure, f"cmake --build {{build}} --config Debug --parallel {usable_cores()}"


def lists_of_inputs(build: Path) -> list[Path]:
    """Returns the files in which CMake has listed what it read to configure `build`."""
    return sorted((build / _FILE_API / "reply").glob("cmakeFiles-v1-*.json"))


def inputs(folder: Path, listing: str) -> set[Path]:
    """Returns the CMake files in such a list. It also has templates, which CMake fills in without checking them."""
    with suppress(ValueError, LookupError, TypeError):
        return set(filter(is_cmake_file, (folder / entry["path"] for entry in json.loads(listing)["inputs"])))
    return set()


def left_out(project: Project, folder: Path, compile_commands: str) -> list[Path]:
    """Returns the changed sources that a build did not compile, so that no test can have run them."""
    with suppress(ValueError, LookupError, TypeError):  # some generators do not list what they compile
        compiled = {Path(entry["file"]) for entry in json.loads(compile_commands)}
        drafted = (path for path, file in project.change.files.items() if file.text and path.is_relative_to(folder))
        sources = [path for path in drafted if language_of(path) == "c" and not is_header(path)]
        return [
            path
            for path in sorted(set(sources) - compiled)
            if not _NEVER_TESTED.search(path.relative_to(folder).as_posix())
            and not any(f'{path.name}"' in _includes(project, other) for other in compiled)
        ]
    return []


def _includes(project: Project, source: Path) -> str:
    """A unity build, or a test of static functions, includes the source itself."""
    text = project.read(source) if source.is_relative_to(project.root) else None
    return " ".join(re.findall(r"#\s*include.*", text or ""))


def _texts(project: Project, folder: Path) -> dict[str, str]:
    names = (name for name in project.names_under(folder) if is_cmake_file(PurePath(name)))
    return {name: project.read(folder / name) or "" for name in names}


def _options_to_turn_on(project: Project, folder: Path) -> list[str]:
    """Returns the project's own options that its CI always sets on. They often add parts, and the tests of those."""
    declared = {name for text in _texts(project, folder).values() for name in _OPTION.findall(text)}
    scripts = (project.read(project.root / name) or "" for name in project.names if _CI_FILE.fullmatch(name))
    settings = {(name, value.upper()) for script in scripts for name, value in _SETTING.findall(script)}
    varied = {name for name, value in settings if value not in ("ON", "1", "TRUE", "YES")}
    return sorted({name for name, _ in settings} & declared - varied)
