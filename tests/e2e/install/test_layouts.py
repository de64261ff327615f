"""Both plugins look for uv and Python where Windows and macOS keep them, and in no relative folder."""

import json
import subprocess

import pytest

from tests.e2e.nvim.driver import PLUGIN, REPOSITORY
from tests.support.project import require

WINDOWS = {"PATH": r'.;"C:\My Tools";;tools', "USERPROFILE": r"C:\Users\me", "SystemRoot": r"C:\Windows"}
MACOS = {"PATH": "/usr/bin:.::bin", "HOME": "/Users/me"}


def in_neovim(names, platform, env):
    code = f"""
        vim.opt.runtimepath:append([[{PLUGIN}]])
        local names, env = unpack(vim.json.decode([=[{json.dumps([names, env])} ]=]))
        for name, value in pairs(env) do vim.env[name] = value end
        local layout = vim.json.decode(io.open([[{REPOSITORY}/editors/installers.json]]):read("*a")).{platform}
        local found = require("lsp-agent.setup.find_installer").candidates(names, layout, "{platform}" == "win32")
        io.write(vim.json.encode(found))"""
    return subprocess.check_output([require("nvim"), "--clean", "-l", "-"], input=code, text=True)


def in_vscode(names, platform, env):
    extension = REPOSITORY / "editors/vscode"
    arguments = json.dumps([names, platform, env])
    code = f"""
        import {{ candidates }} from "./src/setup/findInstaller";
        console.log(JSON.stringify(candidates(...{arguments})));"""
    bundle = [extension / "node_modules/.bin/esbuild", "--bundle", "--platform=node"]
    bundled = subprocess.check_output(bundle, input=code, text=True, cwd=extension)
    return subprocess.check_output([require("node")], input=bundled, text=True)


@pytest.mark.parametrize("plugin", [in_neovim, in_vscode])
def test_the_places_of_other_systems(plugin):
    on_windows = [path.replace("\\", "/") for path in json.loads(plugin(["uv", "py"], "win32", WINDOWS))]
    assert on_windows[:2] == ["C:/My Tools/uv.exe", "C:/Users/me/.local/bin/uv.exe"]
    assert "C:/Windows/py.exe" in on_windows and all(path.startswith("C:/") for path in on_windows)
    on_macos = json.loads(plugin(["python3"], "darwin", MACOS))
    assert {"/opt/homebrew/bin/python3", "/Users/me/.local/bin/python3"} <= set(on_macos)
    assert "/usr/bin/python3" not in on_macos and all(path.startswith("/") for path in on_macos)
