"""A change is not clean while a file that git ignores uses what it alters. Build output is no such file."""

import pytest

from tests.checks.drafts import scenario
from tests.support.project import require

ONE, TWO = "def f(a: int) -> int:\n    return a\n", "def f(a: int, b: int) -> int:\n    return a\n"
CALLER = "from lib import f\n\nf(1)\n"
FUNCTION = "export function f(a: number) {\n  return a;\n}\n"
BUILT = {"lib.js": "export function f(a) {\n  return a;\n}\n", "use.js": 'import { f } from "./lib";\nf(1);\n'}


def callers_after(project, change):
    found = []

    async def steps(check, _):
        status = await check(change)
        found.extend(gap.path for gap in check.verdict.gaps if gap.kind == "unchecked-caller")
        assert status == ("unchecked" if found else "clean")

    scenario(project, steps)
    return found


@pytest.mark.parametrize(
    ("ignored", "callers"),
    [
        ({"local.py": CALLER}, ["local.py"]),
        ({"local.py": "g = 1  # not f\n"}, []),
        ({"scratch/old/try.py": CALLER}, ["scratch/old/try.py"]),
        ({"scratch/a.py": CALLER, "scratch/b.py": "class B:\n    def f(self): ...\n"}, ["scratch/a.py"]),
        ({"build/lib/lib.py": ONE, "build/use.py": CALLER}, []),
        ({"build/lib.py": ONE, "local.py": CALLER, "local_backup.py": ONE}, ["local.py"]),
        ({f"build/{n}.py": CALLER for n in range(501)}, []),
    ],
)
def test_python(project, ignored, callers):
    project.write({".gitignore": "local*\nscratch\nbuild\n", "lib.py": ONE, **ignored})
    assert callers_after(project, {"lib.py": TWO}) == callers


def test_a_change_that_keeps_the_interface_or_repairs_the_caller_is_clean(project):
    project.write({".gitignore": "local.py\n", "lib.py": ONE, "local.py": CALLER})
    assert callers_after(project, {"lib.py": ONE.replace("return a", "return -a")}) == []
    assert callers_after(project, {"lib.py": TWO, "local.py": CALLER.replace("1", "1, 2")}) == []


@pytest.mark.parametrize(
    ("ignored", "callers"),
    [
        (BUILT, []),
        ({f"dist/{name}": text for name, text in BUILT.items()}, []),
        ({"dist/bundle.js": "f(1);" * 5000}, []),
        ({**BUILT, "try.js": 'const { f } = require("./lib");\nf(1);\n'}, ["try.js"]),
    ],
)
def test_typescript(project, ignored, callers):
    require("tsc")
    sources = {"lib.ts": FUNCTION, "use.ts": BUILT["use.js"], "tsconfig.json": '{"include": ["*.ts"]}'}
    project.write({".gitignore": "*.js\n", **sources, **ignored})
    assert callers_after(project, {"lib.ts": FUNCTION.replace("a: number", "a: number | string")}) == callers
