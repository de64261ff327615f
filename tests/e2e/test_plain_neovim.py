import json
import subprocess
from pathlib import Path

import pytest

from tests.support.model import edit
from tests.support.project import COMMAND, require

FILLER = "".join(f"N{number} = {number}\n" for number in range(9))
SHOP = f'def total(items: list[int]) -> int:\n    print("é😀")\n    return sum(itemz)\n\n\n{FILLER}'


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_from_code_action_to_accepted_hunk(project, newline):
    project.write({"pyproject.toml": "", "shop.py": SHOP.replace("\n", newline)})
    project.model.script[:] = [edit("shop.py", "itemz", "items") + edit("shop.py", "N8 = 8\n", "N8 = 8\nLAST = 9\n")]
    done = subprocess.run(
        [require("nvim"), "--headless", "--clean", "-l", Path(__file__).with_name("plain_neovim.lua")],
        cwd=project.root,
        env={**project.env, "SERVER": json.dumps([*COMMAND, "--stdio"])},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert "Fixes 1 error, adds none" in done.stdout
    expected = "# typed meanwhile 😀\n" + SHOP.replace("itemz", "items") + "LAST = 9\n"
    assert project.read("shop.py") == expected.replace("\n", newline)
    assert len(project.model.requests) == 1
