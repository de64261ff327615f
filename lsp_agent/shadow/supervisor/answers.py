"""Hands each stopped call to the module that answers it."""

import errno
import os
import sys

from lsp_agent.shadow.supervisor import calls
from lsp_agent.shadow.supervisor.devices import use_own_devices
from lsp_agent.shadow.supervisor.metadata import change_metadata
from lsp_agent.shadow.supervisor.plan import Plan
from lsp_agent.shadow.supervisor.read_only import refuse_writes
from lsp_agent.shadow.supervisor.request import Request, share_the_core
from lsp_agent.shadow.supervisor.signals import limit_signal
from lsp_agent.shadow.supervisor.sockets import Sockets

if sys.platform != "linux":
    raise ImportError("this is for Linux only")


def answer_calls(listener: int, plan: Plan) -> None:
    """Answers the filter's calls for as long as this process lives."""
    memory, servers = plan.state + b"/memory", plan.state + b"/servers"
    writable = [os.path.realpath(folder) for folder in (*plan.writable, *([memory] if plan.state else []))]
    sockets = Sockets(servers, writable)
    share_the_core(listener)
    while True:
        try:
            request = Request(listener)
        except OSError:
            continue
        try:
            if plan.read_only:
                refuse_writes(request, plan.read_only, writable)
            elif request.name in calls.METADATA:
                change_metadata(request, writable)
            elif request.name in calls.SOCKETS:
                sockets.answer(request)
            elif request.name in calls.SIGNALS:
                limit_signal(request)
            else:
                use_own_devices(request, memory)
        except OSError as error:
            request.finish(error.errno or errno.EPERM)
