"""Installs a private lsp-agent for an editor, which runs this with uv or with Python 3.11 or later.

HOME/BUILD is a virtual environment for one build of the server. It has a file `ready` once it is whole.
HOME/bin holds the newest `lsp-agent` alone, so that it can go on PATH.

Each line of output says what is going on. The editor cancels by closing stdin.
"""

import argparse
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRIPTS, ENDING = ("Scripts", ".exe") if sys.platform == "win32" else ("bin", "")
PROGRAM = f"lsp-agent{ENDING}"
# With these the server adds a provider's packages later: see lsp_agent/models/extras.py.
LOCK, UV, EXTRAS = "requirements.lock", "uv.txt", "extras.txt"

children: list[subprocess.Popen[bytes]] = []


def main() -> None:
    """Installs the build, unless it is there and starts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--build", required=True, help="a name that changes with what is to be installed")
    parser.add_argument("--source", type=Path, required=True, help="a wheel, or a checkout to run in place")
    parser.add_argument("--lock", type=Path, required=True)
    parser.add_argument("--uv", help="without it, pip is used")
    arguments = parser.parse_args()
    threading.Thread(target=exit_when_cancelled, daemon=True).start()
    environment = arguments.home / arguments.build
    with exclusively(arguments.home):
        if not works(environment):
            install(environment, arguments.source, arguments.lock, arguments.uv)
        link_program(environment)
        remove_old_builds(environment)


def install(environment: Path, source: Path, lock: Path, uv: str | None) -> None:
    """Makes the environment afresh, with the extras that earlier builds had."""
    noted = (file.read_text() for file in environment.parent.glob(f"*/{EXTRAS}"))
    extras = sorted({extra for text in noted for extra in text.split()})
    print(f"Making an environment with Python {sys.version.split()[0]}", flush=True)
    if environment.exists():
        shutil.rmtree(environment)
    python = environment / SCRIPTS / f"python{ENDING}"
    if uv:
        run([uv, "venv", "--quiet", "--python", sys.executable, environment], environment.parent)
        (environment / UV).write_text(uv, "utf-8")
        command: list[str | Path] = [uv, "pip", "install", "--python", python]
    else:
        run([sys.executable, "-I", "-m", "venv", environment], environment.parent)
        command = [python, "-I", "-m", "pip", "install", "--no-input", "--no-user", "--disable-pip-version-check"]
    (environment / EXTRAS).write_text("".join(f"{extra}\n" for extra in extras))
    shutil.copyfile(lock, environment / LOCK)
    command += ["--constraint", LOCK]  # by a relative name, since uv splits this option at spaces
    if source.is_dir():
        command.append("--editable")
    print("Installing the packages", flush=True)
    run([*command, f"{source}[{','.join(extras)}]" if extras else source], environment)
    run([environment / SCRIPTS / PROGRAM, "--version"], environment)
    (environment / "ready").touch()


def works(environment: Path) -> bool:
    """Whether an earlier install is whole and still starts. Its Python may have been removed since."""
    if not (environment / "ready").exists():
        return False
    try:
        run([environment / SCRIPTS / PROGRAM, "--version"], environment)
    except (OSError, subprocess.CalledProcessError):
        return False
    return True


def link_program(environment: Path) -> None:
    """Puts the environment's `lsp-agent` in HOME/bin."""
    program, link = environment / SCRIPTS / PROGRAM, environment.parent / "bin" / PROGRAM
    link.parent.mkdir(exist_ok=True)
    if sys.platform == "win32":  # where a link needs a privilege, and the program names its Python in full
        with suppress(PermissionError):  # a terminal is running it
            shutil.copyfile(program, link)
    else:
        link.unlink(missing_ok=True)
        link.symlink_to(program)


def remove_old_builds(environment: Path) -> None:
    """Removes the other builds but the latest, which another window may still be running."""
    others = [file.parent for file in environment.parent.glob("*/pyvenv.cfg") if file.parent != environment]
    whole = [other for other in others if (other / "ready").exists()]
    latest = max(whole, key=lambda other: (other / "ready").stat().st_mtime_ns, default=None)
    for other in others:
        if other != latest:
            (other / "ready").unlink(missing_ok=True)
            shutil.rmtree(other, ignore_errors=True)


def run(command: list[str | Path], folder: Path) -> None:
    """Runs a program, with its output as ours."""
    children.append(child := subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT))
    if child.wait():
        raise subprocess.CalledProcessError(child.returncode, command)


@contextmanager
def exclusively(home: Path) -> Iterator[None]:
    """Waits for any other window's install. The system frees the lock however its holder ends."""
    home.mkdir(parents=True, exist_ok=True)
    with open(home / "lock", "ab") as file:
        if not try_to_lock(file.fileno()):
            print("Waiting for another window's install", flush=True)
            while not try_to_lock(file.fileno()):
                time.sleep(0.2)
        yield


def try_to_lock(descriptor: int) -> bool:
    """Locks a file, unless another process has."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def exit_when_cancelled() -> None:
    """Ends the install when stdin closes, as it also does if the editor dies."""
    while os.read(0, 1024):
        pass
    for child in children:
        child.terminate()
    os._exit(130)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)  # the program has said why
    except OSError as error:
        sys.exit(f"error: {error}")
