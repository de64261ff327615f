"""An open task as it is put to a small model, with a scripted one in its place."""

import pytest

from lsp_agent.agent.task import Task
from tests.support.model import Turn, call, edit, say

PROMPT = "Make the cart hold two."
TASK = Task(PROMPT, "Cart", said=PROMPT)
READ, EDIT = call("Read", file_path="shop/cart.txt"), edit("shop/cart.txt", "one", "two")


@pytest.fixture(autouse=True)
def small_model(project, monkeypatch):
    monkeypatch.setenv("LSP_AGENT_MODEL", "openai-compatible/scripted-3b")
    project.write({"shop/cart.txt": "one\n"})


def last_messages(project):
    return [request["messages"][-1]["content"] for request in project.model.requests]


def test_it_is_told_the_files_that_matter_most_and_no_secret_one(project):
    project.write({f"notes/{number}.txt": "" for number in range(200)} | {"README": "", "cart.pem": ""})
    project.act(say("Done."), task=TASK)
    (first,) = last_messages(project)
    assert first.startswith("Files in the project:\nshop/cart.txt\nREADME\n")
    assert "cart.pem" not in first and len(first) < 800


def test_it_is_reminded_of_the_task_and_of_edit_until_it_has_edited(project):
    project.act(READ, EDIT, say("Done."), task=TASK)
    assert [PROMPT in text and "Edit" in text for text in last_messages(project)] == [True, True, False]


def test_it_is_not_told_to_edit_in_plan_mode(project):
    project.act(READ, say("It holds one."), task=TASK, mode="plan")
    assert not any("Edit" in text for text in last_messages(project))


@pytest.mark.parametrize(
    ("name", "is_small"),
    [
        *((name, True) for name in ("qwen3:4b", "SmolLM2-1.7B-Instruct", "gemma-3-270m", "llama-3.2-3b-q4_0.gguf")),
        *((name, False) for name in ("qwen3:30b-a3b", "Qwen2.5-7B-1M", "qwen-turbo-1m", "glm-4-4bit")),
    ],
)
def test_the_size_of_a_model_on_ones_own_server_is_read_from_its_name(project, name, is_small):
    project.act(say("Done."), task=TASK, model=f"openai-compatible/{name}")
    assert ("Files in the project" in last_messages(project)[0]) == is_small


def test_a_rambling_answer_fails_the_task_only_if_nothing_was_edited(project):
    ramble = Turn("And then, and then", finish="length")
    assert project.act(ramble, task=TASK).status == "failed"
    assert project.act(READ, EDIT, ramble, task=TASK).status == "done"
    assert project.read("shop/cart.txt") == "two\n"
