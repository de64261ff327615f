"""Converts SmolLM2's safetensors to an 8-bit GGUF file, for hubs that serve no GGUF."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from lsp_agent.errors import ModelError
from lsp_agent.models.messages import Progress

_VOCABULARY = 49152


def require_convertible(folder: Path, repository: str) -> None:
    """Refuses all but SmolLM2. Other families split text by other rules, and would load but talk nonsense."""
    config = _json(folder / "config.json")
    if (config.get("model_type"), config.get("vocab_size")) != ("llama", _VOCABULARY) or config.get("rope_scaling"):
        raise ModelError(f"{repository} has no GGUF file, and only SmolLM2 can be converted. Name a GGUF repository.")


def convert(weights: Sequence[Path], target: Path, report: Callable[[Progress], None]) -> None:
    """Writes the safetensors `weights` to `target`."""
    folder = weights[0].parent
    config = _json(folder / "config.json")
    writer = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    _add_shape(writer, config)
    _add_tokenizer(writer, config, _json(folder / "tokenizer.json"))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    done, total = 0, sum(file.stat().st_size for file in weights)
    for name, tensor, size in _tensors(weights):
        if heads := rotated.get(name.split(".")[-2]):  # llama.cpp interleaves the halves of each rotary head
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, (".weight",)) or name, gguf.quantize(tensor, kind), raw_dtype=kind)
        done += size
        report(Progress("Converting the model", done, total))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    report(Progress("Converting the model", total, total))


def _tensors(files: Sequence[Path]) -> Iterator[tuple[str, NDArray[np.float32], int]]:
    for file in files:
        data = np.memmap(file, np.uint8, "r")
        start = 8 + int.from_bytes(data[:8].tobytes(), "little")
        index = json.loads(data[8:start].tobytes())
        index.pop("__metadata__", None)
        for name, entry in index.items():
            raw = np.asarray(data[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]])
            values = gguf.dequantize(raw.reshape(*entry["shape"][:-1], -1), gguf.GGMLQuantizationType[entry["dtype"]])
            yield name, values, raw.size


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(Path(__file__).with_name("smollm2.jinja").read_text("utf-8"))


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())
