"""The README's transcript and the first session are run on a terminal, and must print what the pages show."""

import shutil

from tests.support.manual import TOP, follow, follow_first_session


def test_the_readmes_transcript_is_real_and_touches_no_file(project):
    shutil.copytree(TOP / "docs/example", project.root, dirs_exist_ok=True)
    before = project.tree()
    assert follow(project, TOP / "README.md") == [("trust", 0), ("run", 0)]
    assert "test_ten_items_have_no_discount" in project.model.told
    assert project.tree() == before


def test_the_first_session_goes_as_its_page_says(project):
    shutil.copytree(TOP / "docs/example", project.root / "docs/example")
    assert follow_first_session(project) == [("check", 3)]
    assert "itmes" not in project.read("shop/receipt.py")
