"""Scheduled prompts, when they are due, and where the durable ones are stored."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

import cronsim
import filelock
import msgspec
import tzlocal
from msgspec.structs import replace

from lsp_agent import storage
from lsp_agent.errors import Refusal

_VERSION = 1


class ScheduledPrompt(msgspec.Struct, frozen=True):
    """A scheduled prompt, with the settings that it runs under."""

    id: str
    cron: str
    prompt: str
    recurring: bool
    due: float
    root: str
    settings: dict[str, Any]  # as they were when it was made
    trusted: bool
    standing: tuple[str, ...] = ()  # its allow rules that came from files, and so can be taken back there

    def __str__(self) -> str:
        when = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(self.due))
        return f"{self.id}  `{self.cron}`  {'next' if self.recurring else 'once,'} at {when}: {self.prompt}"

    def after_running(self, now: float) -> "ScheduledPrompt | None":
        """Returns the job with its next time, or None if it runs only once.

        That time is counted from `now`, so that the runs missed in a downtime come to one.
        """
        return replace(self, due=next_time(self.cron, now)) if self.recurring else None


def next_time(cron: str, after: float) -> float:
    """Returns the first time after `after` that a cron expression names, in the local time zone.

    As in cron, a time that a clock change skips runs right after it, and one that it repeats runs once.
    """
    try:
        if len(cron.split()) != 5:
            raise cronsim.CronSimError("it needs five fields: minute, hour, day of month, month, day of week")
        times = cronsim.CronSim(cron, datetime.fromtimestamp(after, _local_zone()))
        return next(stamp for when in times if (stamp := when.timestamp()) > after)
    except (cronsim.CronSimError, StopIteration) as error:
        raise Refusal(f"The cron expression `{cron}` is wrong: {str(error) or 'it never comes'}.") from None


def _local_zone() -> tzinfo:
    """Looks the time zone up afresh, since a laptop travels while its daemon runs."""
    try:
        return tzlocal.reload_localzone()
    except (LookupError, ValueError) as error:
        raise Refusal("The local time zone has no known name. Set TZ to one such as Europe/Berlin.") from error


class ScheduleStore:
    """Stores the scheduled prompts of all workspaces, one file each."""

    def __init__(self) -> None:
        self._folder = storage.home("state") / "cron"

    def ids(self) -> list[str]:
        """Lists the ids of the stored jobs."""
        return sorted(path.stem for path in self._folder.glob("*.json"))

    def get(self, id: str) -> ScheduledPrompt | None:
        """Loads a job, if it exists."""
        with suppress(FileNotFoundError):
            return storage.load(self._path(id), ScheduledPrompt, _VERSION)
        return None

    def all(self) -> list[ScheduledPrompt]:
        """Loads every job, the next one due first."""
        return sorted(filter(None, map(self.get, self.ids())), key=lambda job: job.due)

    def put(self, job: ScheduledPrompt) -> None:
        """Stores a job."""
        storage.write_private(self._path(job.id), storage.encode(job, _VERSION), sync=True)

    def delete(self, id: str) -> bool:
        """Deletes a job. Returns whether it existed."""
        with self._changing():
            existed = self._path(id).exists()
            self._path(id).unlink(missing_ok=True)
        return existed

    def take_if_due(self, id: str, now: float) -> ScheduledPrompt | None:
        """Returns a job if it is due, and moves it on to its next time.

        That is done before it runs, so it never runs twice, even with several daemons or after a crash.
        """
        with self._changing():
            if not ((job := self.get(id)) and job.due <= now):
                return None
            if following := job.after_running(now):
                self.put(following)
            else:
                self._path(id).unlink()
            return job

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with filelock.FileLock(storage.private_folder(self._folder) / "lock", mode=0o600):
            yield

    def _path(self, id: str) -> Path:
        return self._folder / f"{storage.valid_id(id)}.json"
