"""Python projects as they are before anyone has made them a virtual environment."""

from lsp_agent.checks.service import CheckerService
from tests.checks.drafts import judged
from tests.support.model import write

ONE, TWO = "def f(a: int) -> int:\n    return a\n", "def f(a: int, b: int) -> int:\n    return a\n"
PROJECT = '[project]\nname = "p"\nversion = "1"\n'


def test_the_first_files_of_an_empty_folder_are_checked(project):
    new = {"src/p/__init__.py": "", "src/p/a.py": ONE, "tests/test_a.py": "from p.a import f\n\nf(1)\n"}
    assert judged(project, new, {**new, "src/p/a.py": TWO}) == ["clean", "problems tests/test_a.py"]


def test_a_change_is_not_clean_while_an_import_of_it_leads_nowhere(project):
    project.write({"x/pyproject.toml": PROJECT, "x/src/heron/__init__.py": "", "x/src/heron/a.py": ONE})
    project.write({"y/pyproject.toml": PROJECT, "y/use.py": "from heron.a import f\n\nf(1)\n", "y/other.py": ""})
    project.write({"y/old.py": "import other.gone\n"})
    assert judged(project, {"x/src/heron/a.py": TWO}, {"y/other.py": ONE}) == ["unchecked", "clean"]


def test_one_more_import_of_a_package_that_is_not_installed_is_no_new_error(project):
    project.write({"a.py": "import heron\n", "b.py": ""})
    assert judged(project, {"b.py": "import heron\n"}, {"b.py": "import stork\n"}) == ["unchecked", "problems b.py"]


def test_edit_after_edit_in_one_folder_warms_its_server_once(project, monkeypatch):
    warmed = []

    async def warm(self, paths):
        warmed.extend(path.name for path in paths)

    monkeypatch.setattr(CheckerService, "warm", warm)
    project.act(*(write(name, "") for name in ("a.py", "b.py", "c.txt", "tests/d.py")))
    assert warmed == ["a.py", "d.py"]
