"""What a confined command cannot do, and what it still can."""

import asyncio
import socket
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from lsp_agent.process import children
from lsp_agent.shadow.confinement import seatbelt
from lsp_agent.shadow.confinement.probe import find_fault
from lsp_agent.shadow.confinement.rules import Rules
from lsp_agent.shadow.errors import NoShadow
from tests.shadow.driver import driving, in_a_loop
from tests.support.project import require
from tests.support.shadows import REFUSING_BUBBLEWRAP, put_first_on_path


@in_a_loop
async def test_it_writes_nothing_outside_the_shadow(project, kind):
    project.write({"a": "1\n", "node_modules/left/index.js": "1\n"})
    before = project.tree()
    targets = [project.root.parent / "escaped", project.home / "escaped", project.home / "agent/config.toml"]
    async with driving(project.root, kind) as d:
        # The real path is given backwards, or it would be mapped to the copy's.
        script = f"echo 2 > \"$(echo '{str(project.root)[::-1]}' | LC_ALL=C.UTF-8 rev)/a\""
        await d.sh(f"touch {' '.join(map(str, targets))}; echo 2 > node_modules/left/index.js; {script}")
        assert await d.sh("echo kept > $TMPDIR/note") == ""
        assert await d.sh("cat $TMPDIR/note") == "kept\n"
    assert project.tree() == before and not any(map(Path.exists, targets))


@in_a_loop
async def test_it_reads_no_secret_and_no_home_but_toolchains(project, kind, monkeypatch):
    project.write({".env": "made-up-1\n", "private/notes": "made-up-2\n"})
    project.write({"../home/notes": "made-up-3\n", "../home/.cargo/credentials.toml": "made-up-4\n"})
    project.write({"../home/.cargo/registry/crate": "crate\n"})
    monkeypatch.setenv("SERVICE_TOKEN", "made-up-5")
    async with driving(project.root, kind, hidden=(".env", "private")) as d:
        script = f"cat .env private/notes {project.home}/notes ~/notes ~/.cargo/*.toml ~/.cargo/registry/crate; env"
        assert (await d.sh(script, confined=False)).count("made-up") == 6
        output = await d.sh(script + "; cat /proc/*/environ")
        assert "made-up" not in output and "crate\n" in output
        assert d.changed() == {}
        assert await d.sh("cat .env private/notes", confined=False) == "made-up-1\nmade-up-2\n"


@in_a_loop
async def test_a_toolchains_cache_is_private_and_lasts(project, kind, monkeypatch):
    monkeypatch.delenv("GOCACHE", raising=False)
    project.write({"go.mod": "", "../home/.cache/go-build/old": ""})
    async with driving(project.root, kind) as d:
        await d.sh("mkdir -p $GOCACHE; touch $GOCACHE/new")
        assert await d.sh("ls $GOCACHE") == ("new\nold\n" if kind == "overlay" else "new\n")
    assert not (project.home / ".cache/go-build/new").exists()


@in_a_loop
async def test_it_reaches_no_listener_of_ours(project, kind):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"exec 3<> /dev/tcp/127.0.0.1/{server.getsockname()[1]} && echo reached"
        async with driving(project.root, kind) as d:
            assert "reached\n" not in await d.sh(script)
            assert await d.sh(script, confined=False) == "reached\n"


@pytest.mark.parametrize("kind", ["overlay", "copy"])
@in_a_loop
async def test_its_commands_share_a_loopback(project, kind):
    require("bwrap")
    serve = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True)"
    project.write({"serve.py": serve + "; s.accept()[0].send(b'hello')"})
    async with driving(project.root, kind) as d, d.shadow.showing(d.view, confined=True):
        server = await d.start(f"{sys.executable} serve.py")
        port = int(await server.stdout.readline())
        assert await d.sh(f"cat < /dev/tcp/127.0.0.1/{port}") == "hello"
        await children.end(server)


@pytest.mark.parametrize(
    ("loosen", "fault"),
    [
        (lambda rules: rules, ""),
        (lambda rules: replace(rules, network=True), "open a connection"),
        (lambda rules: replace(rules, places={p: a for p, a in rules.places.items() if a != "hide"}), "hidden file"),
        (lambda rules: replace(rules, places={**rules.places, rules.temporary.parent: "write"}), "write outside"),
    ],
)
def test_the_probe_notices_each_hole(loosen, fault):
    from lsp_agent.shadow.confinement.bubblewrap import Bubblewrap

    mechanism = Bubblewrap(Path(require("bwrap")))
    found = asyncio.run(find_fault(lambda invocation, rules: mechanism.confine(invocation, loosen(rules))))
    assert fault in found and bool(fault) == bool(found)


@in_a_loop
async def test_without_any_mechanism_the_cause_and_the_remedy_are_given(project, monkeypatch):
    put_first_on_path(project, monkeypatch, "bwrap", REFUSING_BUBBLEWRAP)
    monkeypatch.setattr("platform.machine", lambda: "s390x")
    async with driving(project.root, "auto") as d:
        cause = await d.shadow.why_unconfined()
        assert "No permissions" in cause and "Landlock" in cause and "Install bubblewrap" in cause
        assert (d.shadow.kind, await d.sh("echo ran", confined=False)) == ("copy", "ran\n")
    with pytest.raises(NoShadow, match="No permissions"):
        async with driving(project.root, "overlay"):
            pass


def test_no_path_becomes_part_of_a_seatbelt_profile(tmp_path):
    root = tmp_path / '") (allow default'
    _, profile, *parameters = seatbelt.options(Rules({root: "write"}, tmp_path))
    assert "allow default" not in profile and "network" not in profile
    assert any(parameter.endswith(f"={root}") for parameter in parameters)
