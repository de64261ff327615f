"""A change is not clean where only another platform, another option or a linker would show it to be broken."""

import subprocess
import sys

import pytest

from lsp_agent.checks.conditional import python, rust
from tests.checks.drafts import judged, scenario
from tests.support.project import require

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows stands for the other platform")


def gaps_of(project, files, *edits):
    """Each edit is a list of a file, its old text and its new text, perhaps several times over."""

    async def steps(check, _):
        found = []
        for edit in edits:
            draft = {}
            for name, old, new in zip(edit[::3], edit[1::3], edit[2::3], strict=True):
                assert old in files[name]
                draft[name] = draft.get(name, files[name]).replace(old, new)
            state = await check(draft)
            gaps = [str(gap).partition(",")[0] for gap in check.verdict.gaps if gap.rules_out_clean]
            assert state == ("unchecked" if gaps else "clean")
            found.append("; ".join(gap.removesuffix(" is for another platform or version") for gap in gaps))
        return found

    return scenario(project.write(files), steps)


def marked(text, rows):
    """The rows that end in `off` are those that were found."""
    lines = text.splitlines()
    found = {row for each in rows for row in each if row < len(lines)}
    return {lines[row] for row in found} == {line for line in lines if line.endswith("off")}


def test_python(project):
    use = 'import sys\n\nfrom lib import f, g\n\nif sys.platform == "win32":\n    f(1)\n    f(2)\nelse:\n    g(3)\n'
    files = {"lib.py": "def f(a):\n    return a\n\n\ndef g(b):\n    return b\n", "use.py": use}
    assert gaps_of(
        project,
        files,
        ["lib.py", "f(a)", "f(a, c)"],
        ["use.py", "f(2)", "f(2, 2)"],
        ["lib.py", "g(b)", "g(b, c=1)"],
        ["use.py", "g(3)", "g(4)"],
        ["use.py", "    f(2)\n", "    # Twice.\n    f(2)\n"],
    ) == ["use.py: line 6 uses `f`", "use.py: line 7", "", "", ""]


def test_a_move_edits_nothing(project):
    text = 'import sys\n\nif sys.platform == "win32":\n    print(1)\n'
    assert judged(project.write({"a.py": text}), {"a.py": None, "b.py": text}) == ["clean"]


def test_imported_constants_aliases_and_the_standard_librarys_namesakes(project):
    use = "import json\n\nfrom compat import WIN\nfrom lib import f as g\n\nif WIN:\n    g(1)\n    json.load(g)\n"
    library = "def f(a):\n    pass\n\n\ndef load(b):\n    pass\n"
    files = {"compat.py": 'import os\n\nWIN = os.name == "nt"\n', "lib.py": library, "use.py": use}
    edits = ["lib.py", "f(a)", "f(a, c)"], ["lib.py", "load(b)", "load(b, c)"], ["use.py", "\n", "\r\n"]
    assert gaps_of(project, files, *edits) == ["use.py: line 7 uses `f`", "", ""]


def test_a_member_counts_also_where_its_type_is_not_named(project):
    library = "class Till:\n    def close(self):\n        pass\n\n    def add_up(self):\n        pass\n"
    windows = 'import sys\n\n\ndef f(it):\n    if sys.platform == "win32":\n        it.close()\n        add_up()\n'
    files = {"lib.py": library, "unrelated.py": windows}
    files["own.py"] = 'import sys, lib\nif sys.platform == "win32":\n    def close(self):\n        self.close(lib)\n'
    files["use.py"] = windows.replace("sys\n\n", "sys\nimport lib\n", 1) + "        sys.stdin.add_up(lib)\n"
    assert gaps_of(
        project,
        files,
        ["lib.py", "close(self", "close(self, a=1"],
        ["lib.py", "add_up(self", "add_up(self, a=1"],
        ["lib.py", "class Till", "class Register"],
    ) == ["use.py: line 6 uses `close`", "", ""]


PLATFORMS = """\
WIN = sys.platform.startswith("win")
if WIN or os.name == "nt":
    a()  # off
elif sys.platform not in ("win32", "cygwin"):
    b()
else:
    c()  # off
if WIN or unknown:
    d()
if unknown and WIN:
    e()  # off
def f():
    if not WIN:
        return
    g()  # off
def h():
    assert sys.platform == "win32"
    i()  # off
j() if WIN else 0  # off
from sys import platform
if platform != "win32":
    sys.exit(1)
k()  # off
"""


def test_pythons_conditions():
    linux = {"sys.platform": "linux", "os.name": "posix"}
    assert marked(PLATFORMS, python.skipped_rows(PLATFORMS, [linux], python.Constants([], None)))
    assert python.skipped_rows(PLATFORMS, [{"sys.platform": "linux"}], None) == [range(6, 7), range(17, 18)]


VERSIONS = """\
import sys as system
from sys import version_info
PY312 = sys.version_info[:2] >= (3, 12)
if PY312 or version_info.major == 2 or sys.version_info[1] < 9:
    a()  # off
if sys.version_info >= (3, 11):
    b()
else:
    c()  # off
if sys.version_info >= (3, 11) and wanted:
    d()
if (3, 12) <= system.version_info < (3, 14):
    e()  # off
else:
    f()  # off
if system.version_info < (3, 8):
    g()  # off
"""


def test_pythons_versions():
    systems = [{"sys.version_info": (3, 11), python.GUESS: guess} for guess in (False, True)]
    assert marked(VERSIONS, python.skipped_rows(VERSIONS, systems, python.Constants([], None)))


def test_a_constant_that_is_named_through_its_module(project):
    files = {
        "compat.py": "import sys\n\nPY399 = sys.version_info >= (3, 99)\n",
        "pyproject.toml": '[project]\nname = "a"\nrequires-python = ">=3.10"\n',
    }
    files["use.py"] = "import compat\n\nif compat.PY399:\n    print(1)\nelse:\n    print(2)\n"
    assert gaps_of(project, files, ["use.py", "(1)", "(3)"], ["use.py", "(2)", "(3)"]) == ["use.py: line 4", ""]


@pytest.mark.parametrize(
    ("program", "settings", "states"),
    [
        ("ty", '[project]\nname = "a"\nrequires-python = ">=3.10"\n[tool.ty]', "-+-+"),
        ("ty", '[tool.ty.environment]\npython-version = "3.13"\npython-platform = "win32"', "+-+-"),
        ("ty", '[tool.ty.environment]\npython-platform = "all"', "+-++"),
        ("mypy", '[tool.mypy]\npython_version = "3.10"\nplatform = "win32"', "-++-"),
        ("pyright-langserver", '[tool.pyright]\npythonVersion = "3.10"\npythonPlatform = "Windows"', "-++-"),
        ("pyright-langserver", "[tool.pyright]", "+--+"),
    ],
)
def test_each_branch_is_judged_by_the_checker_or_else_is_unchecked(project, program, settings, states):
    require(program)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    branches = "if {}:\n    f({})\nelse:\n    f({})\n"
    text = "import sys\n\n\ndef f(a: int) -> None:\n    pass\n\n\n"
    text += branches.format("sys.version_info >= (3, 11)", 0, 1) + branches.format('sys.platform == "win32"', 2, 3)
    project.write({"pyproject.toml": f"{settings}\n", "a.py": text, ".gitignore": ".venv\n"})
    for argument, state in (("'{}'", "problems a.py"), ("1{}", "clean")):
        drafts = [{"a.py": text.replace(f"f({n})", f"f({argument.format(n)})")} for n in range(4)]
        assert judged(project, *drafts) == [state if each == "+" else "unchecked" for each in states]


def test_a_deleted_module_that_only_another_platform_imports(project):
    files = {
        "win.py": "print(1)\n",
        "use.py": 'import sys\n\nif sys.platform == "win32":\n    import win\n\n    other = win\n',
    }
    files["other.py"] = "print(2)\n"
    assert judged(project.write(files), {"win.py": None}, {"other.py": None}) == ["unchecked", "clean"]


def test_a_deleted_module_in_a_list_of_imports(project):
    text = 'import sys\r\n\r\nif sys.platform == "win32":\r\n    from shop import (\r\n        win,\r\n    )\r\n'
    project.write({"shop/__init__.py": "", "shop/win.py": "print(1)\n", "use.py": text})
    assert judged(project, {"shop/win.py": None}) == ["unchecked"]


def test_a_deleted_header_that_only_another_platform_includes(project):
    require("clangd")
    files = {
        "win.h": "// Nothing.\n",
        "a.c": '#ifdef _WIN32\n#include "win.h"\n#endif\nint a;\n',
        "b.h": "// Nothing.\n",
    }
    assert judged(project.write(files), {"win.h": None}, {"b.h": None}) == ["unchecked", "clean"]


LIBRARY = """\
pub fn f(a: u8) -> u8 { a }
pub fn g(b: u8) -> u8 { b }
#[cfg(feature = "extra")]
pub fn extra() -> u8 {
    f(1);
    f(2)
}
#[cfg(all(feature = "usual", from_script))]
pub fn usual() -> u8 { g(3) }
#[cfg(target_env = "msvc")]
pub fn msvc() {}
pub struct Point { pub x: u8 }
impl Point { pub fn new() {} }
#[cfg(windows)]
pub fn points() -> Vec<Point> { Vec::new() }
"""


def test_rust(project):
    require("cargo")
    files = {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'
        '[features]\ndefault = ["usual"]\nusual = []\nextra = []\n',
        "build.rs": 'fn main() { println!("cargo:rustc-cfg=from_script"); }\n',
        "src/lib.rs": LIBRARY,
    }
    assert gaps_of(
        project,
        files,
        ["src/lib.rs", "a: u8", "a: u8, _c: u8"],
        ["src/lib.rs", "f(2)", "missing(2)"],
        ["src/lib.rs", "    f(2)\n", ""],
        ["src/lib.rs", "msvc() {}", "msvc() { missing() }"],
        ["src/lib.rs", "pub x: u8", "pub x: u8, pub y: u8"],
        ["src/lib.rs", "new() {}", "new(_a: u8) {}"],
        ["src/lib.rs", "g(3)", "g(4)"],
        ["src/lib.rs", "g(b: u8)", "g(mut b: u8)"],
    ) == [*(f"src/lib.rs: line {where}" for where in ("5 uses `f`", 6, 6, 11, "15 uses `Point`")), "", "", ""]


ATTRIBUTES = """\
#[cfg(any(windows, target_os = "redox"))]
/// Text.
#[inline]
fn a() {} // off
#[cfg(not(test))]
fn b() {}
#[cfg(not(feature = "std"))]
fn c() {} // off
#[cfg(all(unix, any(docsrs, test), feature = "std"))]
fn d() { let _ = "#[cfg(windows)]"; }
fn e(x: u8) { match x {
    #[cfg(docsrs)] 1 => f(), // off
    _ => g(),
} }
mod m { // off
    #![cfg(miri)] // off
} // off
cfg_if! {
    if #[cfg(windows)]
    { fn h() {} } // off
    else if #[cfg(unix)]
    { fn i() {} }
    else { fn j() {} } // off
}
"""


def test_rusts_conditions():
    assert marked(ATTRIBUTES, rust.skipped_rows(ATTRIBUTES, {"unix", 'feature="std"'}))


HEADER = """\
#ifndef A_H
#define A_H
int f(int a);
int g(int b);
#ifdef WIDE
typedef long size;
#else
typedef int size;
#endif
#endif
"""
MAIN = """\
#include "a.h"
int main(void) {
#if defined(_WIN32)
  f(1);
#else
  g(2);
#endif
  return 0;
}
"""
SOURCES = {
    "a.h": HEADER,
    "a.c": '#include "a.h"\nint f(int a) { return a; }\nint g(int b) { return b; }\n',
    "main.c": MAIN,
}


def test_the_preprocessor(project):
    require("clangd")
    assert gaps_of(
        project,
        SOURCES,
        ["a.h", "int a", "int a, int c", "a.c", "int a", "int a, int c"],
        ["main.c", "f(1)", "f(1, 1)"],
        ["a.h", "long size", "lnog size"],
        ["a.h", "int size;", "int size;\ntypedef char byte;"],
        ["main.c", "  f(1);\n", "#  include <missing.h>\n  f(1);\n"],
        ["a.h", "#ifdef WIDE", '#ifdef __cplusplus\nextern "C" {\n#endif\n#if 1 > 2\n#error Old\n#endif\n#ifdef WIDE'],
        ["main.c", "g(2)", "g(3)"],
        ["a.h", "int b", "long b", "a.c", "int b", "long b"],
    ) == ["main.c: line 4 uses `f`", "main.c: line 4", "a.h: line 6", "", "main.c: line 4", "", "", ""]


def test_a_removed_function_whose_name_another_file_has_for_a_variable(project):
    require("clangd")
    files = {"a.c": "int f(void) { return 1; }\n", "b.c": "int g(int f) { return f; }\n"}
    assert gaps_of(project, files, ["a.c", "int f(", "int h("]) == [""]


def test_a_function_without_a_body(project):
    require("clangd")
    declare, call = ["a.h", "int g(", "int h(void);\nint g("], ["main.c", "return 0", "return h()"]
    assert gaps_of(
        project,
        SOURCES,
        ["a.c", "int g(int b) { return b; }\n", ""],
        [*declare, *call],
        [*declare, *call, "a.c", "int g(", "int h(void) { return 0; }\nint g("],
        declare,
        ["a.h", "int g(", "int f(int again);\nint g("],
        ["main.c", "int main", "extern int getpid(void);\nint main", "main.c", "return 0", "return getpid()"],
    ) == ["main.c: it uses `g`", "main.c: it uses `h`", "", "", "", ""]


def test_a_lost_body_that_has_a_namesake(project):
    require("clangd")
    bodies = ["void A::run() {}\n", "void f(int) {}\n", "void B::run() {}\n", "void f(char) {}\n"]
    files = {
        "a.hpp": "struct A { void run(); };\nstruct B { void run(); };\nvoid f(int);\nvoid f(char);\n",
        "a.cpp": "".join(['#include "a.hpp"\n', *bodies]),
        "main.cpp": '#include "a.hpp"\nint main() { A().run(); f(1); }\n',
    }
    found = gaps_of(project, files, ["a.cpp", bodies[0], ""], ["a.cpp", bodies[1], ""])
    assert "main.cpp: it uses `run`" in found[0] and "main.cpp: it uses `f`" in found[1]
