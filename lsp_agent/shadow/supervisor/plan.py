"""What the supervisor is to do, and how that is written in its arguments."""

import os

# The variables of the dynamic loader reach the supervisor under this prefix, or they would load code into it.
FOR_THE_COMMAND = "LSP_AGENT_FOR_COMMAND_"


class Plan:
    """Either confines the command, with `grants` and `state`, or else makes the `read_only` folders so."""

    def __init__(self) -> None:
        self.filter = b""  # a BPF program
        self.writable: list[bytes] = []  # folders
        self.read_only: list[bytes] = []  # real paths
        self.ruleset = b""  # a `landlock_ruleset_attr`
        self.grants: list[tuple[int, bytes]] = []  # Landlock's rights, each with its file or folder
        self.state = b""  # a folder that the supervisors of one shadow share, and no command can write
        self.takes_terminal = False  # the command leads a session, on the terminal that is its input

    def words(self) -> list[str]:
        """Returns it as arguments. The command follows them."""
        return [
            *(self.filter.hex(), self.ruleset.hex(), os.fsdecode(self.state), str(self.takes_terminal)),
            *(f"write={os.fsdecode(path)}" for path in self.writable),
            *(f"read={os.fsdecode(path)}" for path in self.read_only),
            *(f"{rights}={os.fsdecode(path)}" for rights, path in self.grants),
            "--",
        ]

    def read(self, words: list[str]) -> list[str]:
        """Fills it from `words`, and returns the command."""
        self.filter, self.ruleset, self.state = bytes.fromhex(words[0]), bytes.fromhex(words[1]), os.fsencode(words[2])
        self.takes_terminal, end = words[3] == "True", words.index("--")
        for key, _, path in (os.fsencode(word).partition(b"=") for word in words[4:end]):
            if key.isdigit():
                self.grants.append((int(key), path))
            else:
                (self.writable if key == b"write" else self.read_only).append(path)
        return words[end + 1 :]
