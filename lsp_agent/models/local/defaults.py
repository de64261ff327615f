"""What plain `--model local` stands for."""

from typing import NamedTuple


class Choice(NamedTuple):
    """A model on the hub, and the size of its download."""

    repository: str
    download: str


# In order of merit. The first is the strongest at code and tool calls that still fits a laptop's memory and CPU.
CHOICES = (
    Choice("unsloth/Qwen3-4B-Instruct-2507-GGUF", "2.5 GB"),
    Choice("HuggingFaceTB/SmolLM2-1.7B-Instruct", "3.4 GB"),
)

USUAL_WINDOW = 32_768  # a model's whole window may take more memory than the machine has

OFFER = (
    f"No model is configured. Run {CHOICES[0].repository} on this machine? "
    f"It is a {CHOICES[0].download} download, made once."
)
