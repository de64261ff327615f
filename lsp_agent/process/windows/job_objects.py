"""Job Objects, which stand in for process groups. Each holds one child and all that it starts.

Windows ends a job's processes when its last handle closes, so they also end if we are killed.
"""

import ctypes
import sys
from ctypes import wintypes
from typing import NamedTuple

assert sys.platform == "win32"

# A child starts suspended, so that it cannot start another before `adopt` has put it in its job.
CREATE_SUSPENDED = 0x4

# From winnt.h.
_ACCOUNTING_INFORMATION, _EXTENDED_LIMIT_INFORMATION = 1, 9
_KILL_ON_JOB_CLOSE = 0x2000
_TERMINATE, _SET_QUOTA, _SUSPEND_RESUME = 0x1, 0x100, 0x800

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _BasicLimits(ctypes.Structure):
    _fields_ = (
        ("user_times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set_sizes", ctypes.c_size_t * 2),
        ("active_processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priority_and_scheduling", wintypes.DWORD * 2),
    )


class _ExtendedLimits(ctypes.Structure):
    _fields_ = (("basic", _BasicLimits), ("io_counters", ctypes.c_uint64 * 6), ("memory", ctypes.c_size_t * 4))


class _Accounting(ctypes.Structure):
    _fields_ = (
        ("times", ctypes.c_int64 * 4),
        ("page_faults", wintypes.DWORD),
        ("total_processes", wintypes.DWORD),
        ("active_processes", wintypes.DWORD),
        ("terminated_processes", wintypes.DWORD),
    )


class _Handles(NamedTuple):
    job: wintypes.HANDLE
    process: wintypes.HANDLE  # while this is open, no other process gets the child's id


_adopted: dict[int, _Handles] = {}


def adopt(pid: int) -> None:
    """Puts a suspended child in a job of its own, and lets it run. If that fails, the child is killed."""
    process = wintypes.HANDLE(_kernel.OpenProcess(_TERMINATE | _SET_QUOTA | _SUSPEND_RESUME, False, pid))
    job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
    _adopted[pid] = _Handles(job, process)
    limits = _ExtendedLimits(_BasicLimits(flags=_KILL_ON_JOB_CLOSE))
    if not (
        _kernel.SetInformationJobObject(job, _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits))
        and _kernel.AssignProcessToJobObject(job, process)
    ):
        error = ctypes.WinError(ctypes.get_last_error())
        _kernel.TerminateProcess(process, 1)
        release(pid)
        raise error
    ctypes.windll.ntdll.NtResumeProcess(process)  # `subprocess` has closed the handle that ResumeThread would need


def is_running(pid: int) -> bool:
    """Whether a child, or anything that it started, still runs."""
    counts = _Accounting()
    if handles := _adopted.get(pid):
        size = ctypes.sizeof(counts)
        _kernel.QueryInformationJobObject(handles.job, _ACCOUNTING_INFORMATION, ctypes.byref(counts), size, None)
    return bool(counts.active_processes)


def kill(pid: int) -> None:
    """Kills a child and all that it started. It does not wait for them to go."""
    if handles := _adopted.get(pid):
        _kernel.TerminateJobObject(handles.job, 1)


def release(pid: int) -> None:
    """Closes a child's job, which kills what is left in it."""
    for handle in _adopted.pop(pid, ()):
        _kernel.CloseHandle(handle)
