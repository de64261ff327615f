"""Video tasks that were paid for and are not yet saved, each under the path that it is for."""

from contextlib import suppress
from pathlib import Path

import msgspec

from lsp_agent import storage
from lsp_agent.workspace.workspace import Workspace

_VERSION = 1


class VideoTask(msgspec.Struct, frozen=True):
    """A video that has been ordered from a provider."""

    provider: str
    request: str  # a digest of what was asked for
    id: str = ""  # empty from just before the request until its reply


class VideoTasks:
    """Stores the task for one output file, so that an interrupted call can resume without paying again."""

    def __init__(self, workspace: Workspace, output: Path) -> None:
        self._file = workspace.state / "videos" / f"{storage.digest(output)}.json"

    def own(self) -> VideoTask | None:
        """Returns the task that is stored for this output file, if any."""
        return storage.load(self._file, VideoTask, _VERSION) if self._file.is_file() else None

    def with_id(self, id: str) -> VideoTask | None:
        """Finds a stored task by its id, whichever file it is for."""
        return next((task for task in self._all().values() if task.id == id), None)

    def keep(self, task: VideoTask) -> bool:
        """Stores this output file's task. Returns False if that failed."""
        try:
            storage.write_private(self._file, storage.encode(task, _VERSION), sync=True)
        except OSError:
            return False
        return True

    def forget(self, id: str = "") -> None:
        """Deletes this output file's task, and any other with that id."""
        with suppress(OSError):
            for file in {self._file, *(file for file, task in self._all().items() if id and task.id == id)}:
                file.unlink(missing_ok=True)

    def _all(self) -> dict[Path, VideoTask]:
        return {file: storage.load(file, VideoTask, _VERSION) for file in self._file.parent.glob("*.json")}
