"""URIs as editors on each system write them. Windows is stood in for by its path class."""

from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest

from lsp_agent.workspace.disk import uris


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(uris, "os", SimpleNamespace(name="nt"))
    monkeypatch.setattr(uris, "Path", PureWindowsPath)


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///C:/My%20Code/caf%C3%A9.py", r"C:\My Code\café.py"),
        ("file:///c%3A/My%20Code/caf%c3%a9.py", r"C:\My Code\café.py"),
        ("file:/C:/a.py", r"C:\a.py"),
        ("file://C:/a.py", r"C:\a.py"),
        ("file://localhost/C:/a.py", r"C:\a.py"),
        ("file:///C:%5Csrc%5Ca.py", r"C:\src\a.py"),
        ("file:///C:/", "C:\\"),
        ("file:///C%3A", "C:\\"),
        ("file:///C:/C%23/100%25.cs", r"C:\C#\100%.cs"),
        ("file://server/share/a.py", r"\\server\share\a.py"),
        ("file:////server/share/a.py", r"\\server\share\a.py"),
        ("file://wsl%24/Ubuntu/home/a.py", r"\\wsl$\Ubuntu\home\a.py"),
    ],
)
def test_on_windows(windows, uri, path):
    assert uris.path_of(uri) == PureWindowsPath(path)


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///Volumes/Macintosh%20HD/a+b.py", "/Volumes/Macintosh HD/a+b.py"),
        ("file://localhost/Users/me/a.py", "/Users/me/a.py"),
        ("file:///Users/me/cafe%CC%81.py", "/Users/me/cafe\u0301.py"),
        ("file:///Users/me/café [id].tsx", "/Users/me/café [id].tsx"),
        ("file:///C:/a.py", "/C:/a.py"),
    ],
)
def test_on_macos(uri, path):
    assert uris.path_of(uri) == PurePosixPath(path)


@pytest.mark.parametrize("uri", ["untitled:Untitled-1", "git:/a.py?{}", "", "file://[a/b", "file:///a%00b"])
def test_what_is_no_file(uri):
    assert uris.real_path_of(uri) is None
