"""Gets a model from the Hugging Face hub, once."""

import io
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import huggingface_hub
from huggingface_hub.utils.tqdm import tqdm

from lsp_agent.errors import ModelError
from lsp_agent.models.local.convert import convert, require_convertible
from lsp_agent.models.local.defaults import CHOICES
from lsp_agent.models.messages import Notice, Progress

Report = Callable[[Notice | Progress], None]
_QUANTISATIONS = ("Q4_K_M", "Q5_K_M", "Q4_0", "Q8_0")


class _NotServed(ModelError):
    """The hub has no such model for us."""


def obtain(name: str, store: Path, report: Report) -> Path:
    """Gets the GGUF file for `OWNER/REPOSITORY[:QUANTISATION]`, or for the default model if `name` is empty."""
    names = [name] if name else [choice.repository for choice in CHOICES]
    files = [store / (re.sub(r"[^\w.-]", "--", each) + ".gguf") for each in names]
    with filelock.FileLock(store / "download.lock"):
        if ready := next(filter(Path.exists, files), None):
            return ready
        for index in range(len(names) - 1):
            try:
                return _download(names[index], files[index], report)
            except _NotServed as error:
                following = CHOICES[index + 1]
                report(Notice(f"{error} Using {following.repository} instead, a {following.download} download."))
        return _download(names[-1], files[-1], report)


def _download(name: str, target: Path, report: Report) -> Path:
    repository, _, quantisation = name.partition(":")
    parts = target.with_suffix(".parts")  # kept until the end, so that a broken download can go on

    def fetch(file: str) -> Path:
        bar = _bar(f"Downloading {repository}: {file}", report)
        return Path(huggingface_hub.hf_hub_download(repository, file, local_dir=parts, tqdm_class=bar))

    try:
        listed = [file.rfilename for file in huggingface_hub.model_info(repository).siblings or ()]
        if gguf := choose_gguf(listed, quantisation):
            fetch(gguf).replace(target)
        else:
            weights = [file for file in listed if re.fullmatch(r"model[^/]*\.safetensors", file)]
            if quantisation or not weights:
                raise ModelError(f"{name} has no such GGUF file in one piece. Name another repository or quantisation.")
            for file in ("config.json", "tokenizer.json", "tokenizer_config.json"):
                fetch(file)
            require_convertible(parts, repository)
            convert([fetch(file) for file in weights], parts / "converted.gguf", report)
            (parts / "converted.gguf").replace(target)
    except huggingface_hub.errors.HfHubHTTPError as error:
        raise _NotServed(f"The hub refused {repository} (HTTP {error.response.status_code}).") from error
    except huggingface_hub.errors.HFValidationError as error:
        raise ModelError(f"`{name}` is neither a .gguf file nor OWNER/REPOSITORY. Correct `model`.") from error
    except (huggingface_hub.errors.OfflineModeIsEnabled, huggingface_hub.utils.httpx2.HTTPError) as error:
        raise ModelError(f"The hub cannot be reached ({error}). Try again, or use local/FILE.gguf.") from error
    shutil.rmtree(parts)
    return target


def choose_gguf(files: list[str], quantisation: str) -> str | None:
    """Picks the file with that quantisation, or with the best usual one."""
    whole = [file for file in files if file.endswith(".gguf") and not re.search(r"mmproj|-of-\d+", file)]
    for wanted in [quantisation] if quantisation else [*_QUANTISATIONS, ""]:
        if matching := [file for file in whole if wanted.lower() in file.lower()]:
            return min(matching, key=len)
    return None


def _bar(label: str, report: Report) -> type:
    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options |= {"disable": False, "file": io.StringIO(), "mininterval": 0.25}
            super().__init__(*args, **options)  # type: ignore[no-untyped-call]

        def display(self, *args: Any, **options: Any) -> None:
            report(Progress(label, int(self.n), int(self.total or 0)))

    return Bar
