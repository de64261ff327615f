import sys
import time

import pytest

from lsp_agent.shadow import scanner


@pytest.mark.parametrize(("folders", "files"), [(60, 1), (2, 600)])
def test_a_large_tree_is_not_listed_again_but_its_changes_are_found(project, monkeypatch, folders, files):
    project.write({f"{folder}/{file}": "" for folder in range(folders) for file in range(files)})
    time.sleep(0.05)  # a very new file is always looked at again
    tree = scanner.Scanner(project.root, watch=True)
    for _ in range(3):
        tree.scan(lambda _: False)
    listed, read_folder = [], scanner._read_folder
    monkeypatch.setattr(scanner, "_read_folder", lambda folder: listed.append(folder) or read_folder(folder))
    project.write({"0/0": "new"})
    assert tree.scan(lambda _: False).files == [str(project.root / "0" / "0")]
    tree.close()
    if sys.platform == "linux":
        assert listed == [str(project.root / "0")]
