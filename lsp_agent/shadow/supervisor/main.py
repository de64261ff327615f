"""The supervisor's three processes.

The first ends when the command does, with its status. The second answers system calls until all that the command
started has ended too. The third becomes the command.
"""

import _signal  # type: ignore[import-not-found]  # `signal` and `socket` take longer to import than all the rest
import _socket
import _thread
import os
import struct
import sys

from lsp_agent.shadow.supervisor import restrictions
from lsp_agent.shadow.supervisor.plan import FOR_THE_COMMAND, Plan

if sys.platform != "linux":
    raise ImportError("this is for Linux only")

# These are sent to the whole group. The command decides whether they end it, and needs us while it cleans up.
_LEFT_TO_THE_COMMAND = (_signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM, _signal.SIGHUP)
_CANNOT_RUN, _NOT_FOUND = 126, 127  # as a shell has them


def main() -> None:
    """Runs the command that the arguments give, and exits as it did."""
    plan = Plan()
    command = plan.read(sys.argv[1:])
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _LEFT_TO_THE_COMMAND)
    reading, writing = os.pipe()
    if (supervisor := os.fork()) == 0:
        _supervise(plan, command, mask, report=writing)
    os.close(writing)
    os.closerange(0, 3)
    # A report comes only if the command has left something running. Else the supervisor ends as the command did.
    report = os.read(reading, 16)
    _exit_as(int(report) if report else os.waitpid(supervisor, 0)[1])


def _supervise(plan: Plan, command: list[str], mask: set[int], report: int) -> None:
    restrictions.adopt_orphans()
    if plan.ruleset:  # what we do for the command must need no more privilege than it has
        restrictions.drop_capabilities()
    ours, theirs = _socket.socketpair()
    if (child := os.fork()) == 0:
        _become(command, plan, mask, theirs)
    theirs.close()
    from lsp_agent.shadow.supervisor.answers import answer_calls  # now, while the command starts on another core

    def answer(listener: int) -> None:
        try:
            answer_calls(listener, plan)
        finally:
            os.close(listener)  # so that the command's calls fail, and do not wait for ever

    if plan.takes_terminal:  # we keep it open, which tells that something still runs
        _thread.start_new_thread(_pass_signals_on, (child,))
    else:
        nothing = os.open(os.devnull, os.O_RDWR)
        for stream in range(3):  # their readers wait for all that hold them
            os.dup2(nothing, stream)
    for _, _, data in ours.recvmsg(1, _socket.CMSG_SPACE(4))[1]:
        _thread.start_new_thread(answer, struct.unpack("i", data))
    while (ended := os.wait())[0] != child:
        pass
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        os.write(report, b"%d" % ended[1])
        while True:
            os.wait()
    except ChildProcessError:
        _exit_as(ended[1])


def _pass_signals_on(group: int) -> None:
    try:
        while True:
            os.killpg(group, _signal.sigwait(_LEFT_TO_THE_COMMAND))
    except ProcessLookupError:
        return


def _become(command: list[str], plan: Plan, mask: set[int], supervisor: _socket.socket) -> None:
    try:
        env = _environment()
        if plan.takes_terminal:
            os.login_tty(0)
            plan.grants += [(restrictions.RIGHTS_ON_FILES, os.fsencode(os.ttyname(0)))]  # where /dev/stdout leads
        listener = restrictions.restrict(plan)
        supervisor.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))])
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGINT):  # Python has changed these
            _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
        os.execvpe(command[0], command, env)
    except OSError as error:
        os.write(2, os.fsencode(f"{command[0]}: {error.strerror}\n"))
        os._exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN)


def _environment() -> dict[bytes, bytes]:
    """Returns the command's variables. Python may have added to `os.environ`."""
    with open("/proc/self/environ", "rb") as file:
        entries = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    prefix = FOR_THE_COMMAND.encode()
    return {name.removeprefix(prefix): value for name, _, value in entries if name and not name.startswith(b"LD_")}


def _exit_as(status: int) -> None:
    """Exits with this status from `wait`. A signal that would dump our core is reported as a shell does."""
    code = os.waitstatus_to_exitcode(status)
    if -code in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
        _signal.signal(-code, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [-code])
    if -code in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP, _signal.SIGKILL):
        os.kill(os.getpid(), -code)
    os._exit(code if code >= 0 else 128 - code)
