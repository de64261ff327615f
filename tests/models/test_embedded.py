"""The embedded model, from a hub on loopback that serves a tiny model of random weights."""

import asyncio
import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lsp_agent.errors import ContextOverflow, ModelError, UsageError
from lsp_agent.models.local.defaults import CHOICES
from lsp_agent.models.messages import Notice, Progress, Request, UserMessage
from lsp_agent.models.providers import open_model
from lsp_agent.settings.schema import Settings

gguf, np = pytest.importorskip("gguf"), pytest.importorskip("numpy")
pytest.importorskip("huggingface_hub")
pytest.importorskip("xllamacpp")

WIDTH, VOCABULARY, WINDOW = 32, 49152, 256


def tiny_weights():
    square = ("self_attn.q", "self_attn.k", "self_attn.v", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down")
    shapes = {"embed_tokens": (VOCABULARY, WIDTH), "norm": (WIDTH,)}
    shapes |= {f"layers.0.{name}_layernorm": (WIDTH,) for name in ("input", "post_attention")}
    shapes |= {f"layers.0.{name}_proj": (WIDTH, WIDTH) for name in square}
    chance = np.random.default_rng(0)
    return {f"model.{name}.weight": chance.standard_normal(shape, np.float32) for name, shape in shapes.items()}


@pytest.fixture(scope="module")
def repository():
    index, data = {}, b""
    for name, tensor in tiny_weights().items():
        index[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [len(data), len(data) + tensor.nbytes]}
        data += tensor.tobytes()
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokens = [*special, *gguf.vocab.bytes_to_unicode().values(), "ab"]
    tokens += [f"w{number}" for number in range(VOCABULARY - len(tokens))]
    config = {"model_type": "llama", "vocab_size": VOCABULARY, "max_position_embeddings": WINDOW, "rope_theta": 1e4}
    config |= {"hidden_size": WIDTH, "intermediate_size": WIDTH, "rms_norm_eps": 1e-5, "num_hidden_layers": 1}
    config |= {"num_attention_heads": 1, "num_key_value_heads": 1, "bos_token_id": 1, "eos_token_id": 2}
    tokenizer = {
        "model": {"vocab": {token: id for id, token in enumerate(tokens)}, "merges": ["a b"]},
        "added_tokens": [{"content": token, "special": True} for token in special],
    }
    header = json.dumps(index).encode()
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": b"{}",
        "model.safetensors": len(header).to_bytes(8, "little") + header + data,
    }


@pytest.fixture(scope="module")
def converted(repository, tmp_path_factory):
    from lsp_agent.models.local.convert import convert

    folder = tmp_path_factory.mktemp("tiny")
    for name, content in repository.items():
        (folder / name).write_bytes(content)
    convert([folder / "model.safetensors"], folder / "tiny.gguf", lambda _: None)
    return folder / "tiny.gguf"


class HubHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.paths.append(self.path)
        name, _, file = self.path.partition("?")[0].removeprefix("/api/models")[1:].partition("/resolve/main/")
        if (files := self.server.repositories.get(name)) is None:
            return self.send_error(403)
        data = files[file] if file else json.dumps({"id": name, "siblings": [{"rfilename": f} for f in files]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(data))
        self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return self.wfile.write(data if self.command == "GET" else b"")

    do_HEAD = do_GET


@pytest.fixture
def hub(project, monkeypatch):
    for name in [name for name in os.environ if name.startswith("HF_") or name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.repositories, server.paths, server.events = {}, [], []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def ask(hub, name, text="Hello"):
    async def main():
        model = await open_model(Settings(model=name), hub.events.append)
        try:
            return model, await model.reply(Request("Hi.", [], [UserMessage(text)]), hub.events.append)
        finally:
            await model.close()

    return asyncio.run(main())


@pytest.mark.parametrize(
    ("quantisation", "chosen"), [("", "m-Q4_K_M.gguf"), ("q8_0", "m-Q8_0.gguf"), ("F16", None), ("Q2_K", None)]
)
def test_the_choice_of_file(quantisation, chosen):
    from lsp_agent.models.local.hub import choose_gguf

    files = ["mmproj-F16.gguf", "m-F16-00001-of-00002.gguf", "m-Q8_0.gguf", "m-UD-Q4_K_M.gguf", "m-Q4_K_M.gguf"]
    assert choose_gguf(files, quantisation) == chosen


def test_conversion_keeps_the_weights_and_interleaves_rotary_heads(converted):
    tensors = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(converted).tensors}
    weights, interleaved = tiny_weights(), [row + half for row in range(16) for half in (0, 16)]
    assert np.allclose(tensors["blk.0.attn_v.weight"], weights["model.layers.0.self_attn.v_proj.weight"], atol=0.03)
    queries = weights["model.layers.0.self_attn.q_proj.weight"][interleaved]
    assert np.allclose(tensors["blk.0.attn_q.weight"], queries, atol=0.03)


@pytest.mark.parametrize(("reasoning", "thinks"), [(None, False), ("off", False), ("high", True)])
def test_it_thinks_only_when_asked_and_then_has_room_to(reasoning, thinks):
    model = asyncio.run(open_model(Settings(model="local", reasoning=reasoning), print))
    body = json.loads(model.body(Request("Hi.", [], [UserMessage("Hello")])))
    assert body.get("chat_template_kwargs", {}).get("enable_thinking", True) == thinks == (body["max_tokens"] > 2048)


def test_a_refused_default_falls_back_to_a_model_that_is_converted_once(hub, project, repository):
    hub.repositories[CHOICES[1].repository] = repository
    model, reply = ask(hub, "local")
    assert (model.window, reply.model, reply.usage.cost) == (WINDOW, "local", None) and reply.usage.output_tokens
    (notice,) = [event.text for event in hub.events if isinstance(event, Notice)]
    assert CHOICES[0].repository in notice and "403" in notice and CHOICES[1].repository in notice
    bars = {
        event.text.split()[0] for event in hub.events if isinstance(event, Progress) and 0 < event.done == event.total
    }
    assert bars == {"Downloading", "Converting"}
    assert [path.suffix for path in (project.home / "agent/cache/models").glob("HuggingFace*")] == [".gguf"]

    hub.paths.clear()
    with pytest.raises(ContextOverflow):
        ask(hub, "local", "Hello " * WINDOW)
    assert hub.paths == []


def test_a_named_repository_gives_only_the_file_asked_for(hub, converted):
    hub.repositories["some/one"] = {"m-Q4_K_M.gguf": b"", "m-Q8_0.gguf": converted.read_bytes()}
    assert ask(hub, "local/some/one:Q8_0")[1].usage.output_tokens
    assert not any("Q4_K_M" in path for path in hub.paths)


def test_a_worker_that_dies_is_not_waited_for_and_starts_again(hub, converted):
    async def main():
        model = await open_model(Settings(model=f"local/{converted}"), print)
        request = Request("Hi.", [], [UserMessage("Hello")])
        try:
            await model.reply(request, hub.events.append)
            model._worker.kill()
            with pytest.raises(ModelError, match="embedded model stopped"):
                await model.reply(request, hub.events.append)
            assert (await model.reply(request, hub.events.append)).usage.output_tokens
        finally:
            await model.close()

    asyncio.run(main())


def test_what_cannot_be_used_is_explained(hub, tmp_path):
    with pytest.raises(ModelError, match="refused some/none"):
        ask(hub, "local/some/none")
    with pytest.raises(UsageError, match="no model file"):
        ask(hub, f"local/{tmp_path}/a.gguf")
    (tmp_path / "a.gguf").write_text("<html>Sign in</html>")
    with pytest.raises(ModelError, match="not a whole GGUF model"):
        ask(hub, f"local/{tmp_path}/a.gguf")
