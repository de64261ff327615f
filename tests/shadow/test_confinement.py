"""What a confined command cannot do, and what it still can."""

import asyncio
import os
import socket
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace

from lsp_agent.process import children
from lsp_agent.shadow.confinement import seatbelt
from lsp_agent.shadow.confinement.probe import find_fault
from lsp_agent.shadow.confinement.rules import Rules
from lsp_agent.shadow.errors import NoShadow
from lsp_agent.shadow.scanner import stamp_of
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


@in_a_loop
async def test_its_commands_share_a_loopback(project, kind):
    serve = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True)"
    project.write({"serve.py": serve + "; s.accept()[0].send(b'hello')"})
    async with driving(project.root, kind) as d, d.shadow.showing(d.view, confined=True):
        server = await d.start(f"{sys.executable} serve.py")
        port = int(await server.stdout.readline())
        assert await d.sh(f"cat < /dev/tcp/127.0.0.1/{port}") == "hello"
        await children.end(server)


SERVES_ITSELF = """
import asyncio, multiprocessing, multiprocessing.shared_memory, os, socket

async def talk(serve, connect):
    server = await serve(lambda reader, writer: writer.write(b"hello\\n"))
    reader, _ = await connect(server.sockets[0].getsockname())
    print((await reader.readline()).decode().strip())

if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as finder:
        port = finder.getsockname()[1]
    print(os.strerror(socket.socket().connect_ex(("127.0.0.1", port))))
    asyncio.run(talk(lambda f: asyncio.start_server(f, "", port), lambda _: asyncio.open_connection("localhost", port)))
    asyncio.run(talk(lambda f: asyncio.start_unix_server(f, "socket"), asyncio.open_unix_connection))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(abs, [-1]))
    memory = multiprocessing.shared_memory.SharedMemory(create=True, size=1)
    memory.buf[0] = 7
    again = multiprocessing.shared_memory.SharedMemory(memory.name)
    print(again.buf[0])
    memory.unlink()
    master, terminal = os.openpty()
    os.write(terminal, b"typed")
    print(os.read(master, 5).decode())
"""


@in_a_loop
async def test_a_test_can_use_sockets_shared_memory_and_terminals_of_its_own(project, kind):
    async with driving(project.write({"t.py": SERVES_ITSELF}).root, kind) as d:
        assert await d.run(f"{sys.executable} t.py") == "Connection refused\nhello\nhello\n[1]\n7\ntyped\n"


@in_a_loop
async def test_it_reaches_no_socket_file_shared_memory_or_terminal_of_ours(project, kind):
    script = """import os, socket, sys
for attempt in (
    lambda: socket.socket(socket.AF_UNIX).connect(sys.argv[1] + "/stream"),
    lambda: socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].sendto(b".", sys.argv[1] + "/datagrams"),
    lambda: open(sys.argv[2]),
    lambda: open(sys.argv[2], "r+"),
    lambda: open(sys.argv[3], "r+b", 0, opener=lambda path, flags: os.open(path, flags | os.O_NOCTTY)),
):
    try:
        attempt()
        print("reached")
    except OSError:
        print("refused")
"""
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        tempfile.NamedTemporaryFile(dir="/dev/shm") as memory,
        socket.create_server(f"{folder}/stream", family=socket.AF_UNIX),
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
    ):
        datagrams.bind(f"{folder}/datagrams")
        master, terminal = os.openpty()
        async with driving(project.write({"t.py": script}).root, kind) as d:
            command = f"{sys.executable} t.py {folder} {memory.name} {os.ttyname(terminal)}"
            assert await d.run(command, confined=False) == "reached\n" * 5
            assert await d.run(command) == "refused\n" * 5
            assert await d.run(command, readable=[Path(folder)]) == "refused\n" * 5
        os.close(master), os.close(terminal)


CHANGES_METADATA = """import os, sys
name = sys.argv[1]
for attempt in (
    lambda: os.chmod(name, 0o700),
    lambda: os.chmod(os.open(name, os.O_RDONLY), 0o750),
    lambda: os.chmod(f"/proc/self/fd/{os.open(name, os.O_PATH)}", 0o755),
    lambda: os.chown(name, os.getuid(), -1),
    lambda: os.setxattr(name, "user.note", b"1"),
    lambda: os.removexattr(name, "user.note"),
    lambda: os.utime(name),
    lambda: os.utime(os.open(name, os.O_RDONLY), (1, 2)),
    lambda: os.utime(os.path.basename(name), (3, 4), dir_fd=os.open(os.path.dirname(name), os.O_PATH)),
):
    try:
        attempt()
    except OSError:
        print("refused")
"""


@in_a_loop
async def test_it_changes_modes_owners_and_times_only_in_the_shadow(project, kind):
    project.write({"t.py": CHANGES_METADATA, "own": "", "../home/.cargo/bin/tool": ""})
    outside = project.home / ".cargo/bin/tool"
    stamps = stamp_of(outside), stamp_of(project.root / "own")
    async with driving(project.root, kind) as d:
        assert await d.run(f"{sys.executable} t.py ./own; stat -c '%a %Y' own") == "755 4\n"
        for name in (outside, "./link"):
            assert await d.run(f"ln -s {outside} link; {sys.executable} t.py {name}") == "refused\n" * 9
        copies = "tar c own link | tar xp -C $TMPDIR; cp -a own link $TMPDIR; touch -hd @5 link; stat -c %Y link"
        assert await d.run(f"ln -s {outside} link; {copies}") == "5\n"
    assert (stamp_of(outside), stamp_of(project.root / "own")) == stamps


@pytest.mark.parametrize("version", [3, 6])
@pytest.mark.parametrize("kind", ["copy without namespaces"], indirect=True)
@in_a_loop
async def test_it_signals_only_its_own_processes(project, kind, version, monkeypatch):
    from lsp_agent.shadow.confinement import landlock

    monkeypatch.setattr(landlock, "landlock_version", partial(min, version, landlock.landlock_version()))
    ours = await children.spawn(["sleep", "60"], cwd=project.root)
    async with driving(project.root, kind) as d:
        script = f"kill {ours.pid} 2>&- || echo refused; kill -- -{ours.pid} 2>&- || echo refused"
        assert await d.run(f"{script}; sleep 60 & kill $!; wait $!; echo $?") == "refused\nrefused\n143\n"
    assert ours.returncode is None
    await children.end(ours)


@pytest.mark.parametrize("confined", [True, False])
@in_a_loop
async def test_a_status_comes_at_once_and_what_is_left_running_still_works(project, kind, confined):
    async with driving(project.root, kind) as d, d.shadow.showing(d.view, confined=confined):
        later = "until test -e go; do sleep 0.01; done; touch -d @1 a; stat -c %Y a; yes | head -1"
        child = await d.start(f"({later}) & exit 7", confined=confined)
        async with asyncio.timeout(20):
            while child.returncode is None:
                await asyncio.sleep(0.01)
        await d.sh("touch go", confined=confined)
        assert (child.returncode, await child.stdout.read()) == (7, b"1\ny\n")
        await children.end(child)


@pytest.mark.parametrize(
    ("loosen", "fault"),
    [
        (lambda rules: rules, ""),
        (lambda rules: replace(rules, network=True), "open a connection"),
        (lambda rules: replace(rules, places={p: a for p, a in rules.places.items() if a != "hide"}), "hidden file"),
        (lambda rules: replace(rules, places={**rules.places, rules.temporary.parent: "write"}), "write outside"),
        (lambda rules: replace(rules, places={**rules.places, rules.state.with_name("readable"): "write"}), "mode"),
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
