"""The system calls that our filters name, and where each has its arguments."""

import os
import sys

_IS_ARM = sys.platform == "linux" and os.uname().machine == "aarch64"

# From asm/unistd.h: the number on x86-64, and that on ARM64, which has only the newer forms.
_NUMBERS = {
    "open": (2, None), "creat": (85, None), "openat": (257, 56), "openat2": (437, 437), "truncate": (76, 45),
    "mkdir": (83, None), "mkdirat": (258, 34), "mknod": (133, None), "mknodat": (259, 33),
    "unlink": (87, None), "unlinkat": (263, 35), "rmdir": (84, None),
    "rename": (82, None), "renameat": (264, 38), "renameat2": (316, 276),
    "link": (86, None), "linkat": (265, 37), "symlink": (88, None), "symlinkat": (266, 36),
    "chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92, None), "lchown": (94, None), "fchown": (93, 55), "fchownat": (260, 54),
    "utime": (132, None), "utimes": (235, None), "futimesat": (261, None), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7), "setxattrat": (463, 463),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16), "removexattrat": (466, 466),
    "socket": (41, 198), "socketpair": (53, 199), "bind": (49, 200), "listen": (50, 201), "connect": (42, 203),
    "sendto": (44, 206), "sendmsg": (46, 211), "sendmmsg": (307, 269),
    "kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131), "pidfd_send_signal": (424, 424),
    "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240),
    "shmget": (29, 194), "shmat": (30, 196), "shmctl": (31, 195), "mq_open": (240, 180), "mq_unlink": (241, 181),
    "semget": (64, 190), "semop": (65, 193), "semtimedop": (220, 192), "semctl": (66, 191),
    "msgget": (68, 186), "msgsnd": (69, 189), "msgrcv": (70, 188), "msgctl": (71, 187),
    "add_key": (248, 217), "request_key": (249, 218), "keyctl": (250, 219),
    "ioctl": (16, 29), "seccomp": (317, 277), "io_uring_setup": (425, 425), "file_setattr": (469, 469),
}  # fmt: skip
NUMBERS = {name: number for name, both in _NUMBERS.items() if (number := both[_IS_ARM])}


class Target:
    """The arguments by which a call names a file, by their positions."""

    def __init__(self, folder: int | None, path: int | None, *, follows: bool = False, flags: int | None = None):
        self.folder = folder  # a descriptor that the path starts from; with no path, the file itself
        self.path = path
        self.follows = follows  # a symlink, unless the flags say not to
        self.flags = flags


_FOLLOWED, _NAME, _DESCRIPTOR = Target(None, 0, follows=True), Target(None, 0), Target(0, None)
_FOLLOWED_AT, _NAME_AT = Target(0, 1, follows=True), Target(0, 1)

# The calls that change a file's mode, owner, times or attributes, each with the C function that does so by a path.
METADATA = {
    "chmod": ("chmod", _FOLLOWED),
    "fchmod": ("chmod", _DESCRIPTOR),
    "fchmodat": ("chmod", _FOLLOWED_AT),
    "fchmodat2": ("chmod", Target(0, 1, follows=True, flags=3)),
    "chown": ("chown", _FOLLOWED),
    "lchown": ("chown", _NAME),
    "fchown": ("chown", _DESCRIPTOR),
    "fchownat": ("chown", Target(0, 1, follows=True, flags=4)),
    "utime": ("utime", _FOLLOWED),
    "utimes": ("utimes", _FOLLOWED),
    "futimesat": ("utimes", _FOLLOWED_AT),
    "utimensat": ("utimensat", Target(0, 1, follows=True, flags=3)),
    "setxattr": ("setxattr", _FOLLOWED),
    "lsetxattr": ("setxattr", _NAME),
    "fsetxattr": ("setxattr", _DESCRIPTOR),
    "removexattr": ("removexattr", _FOLLOWED),
    "lremovexattr": ("removexattr", _NAME),
    "fremovexattr": ("removexattr", _DESCRIPTOR),
}
# The calls that change a file's content or a folder's entries.
WRITES = {
    **dict.fromkeys(("open", "creat", "truncate"), (_FOLLOWED,)),
    **dict.fromkeys(("openat", "openat2"), (_FOLLOWED_AT,)),
    **dict.fromkeys(("mkdir", "mknod", "unlink", "rmdir"), (_NAME,)),
    **dict.fromkeys(("mkdirat", "mknodat", "unlinkat"), (_NAME_AT,)),
    **dict.fromkeys(("rename", "link"), (_NAME, Target(None, 1))),
    **dict.fromkeys(("renameat", "renameat2"), (_NAME_AT, Target(2, 3))),
    "linkat": (_FOLLOWED_AT, Target(2, 3)),
    "symlink": (Target(None, 1),),
    "symlinkat": (Target(1, 2),),
}
SOCKETS = ("socket", "bind", "listen", "connect")
DEVICES = ("open", "openat", "link", "linkat", "unlink", "unlinkat")  # as shm_open, sem_open and openpty use them
# The calls that send a signal to the process that their first argument names, each with where it has the signal.
SIGNALS = {"kill": 1, "tkill": 1, "tgkill": 2, "rt_sigqueueinfo": 1, "rt_tgsigqueueinfo": 2}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
