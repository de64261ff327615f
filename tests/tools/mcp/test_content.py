import json
from types import SimpleNamespace

import pytest

from lsp_agent.tools.mcp.content import result_text
from tests.support.model import call
from tests.support.project import eventually
from tests.tools.mcp.driver import give


@pytest.mark.parametrize(
    ("texts", "data", "added"),
    [
        (["Found 2."], {"items": ["heron", "otter"]}, True),
        (['{\n "a": 1}'], {"a": 1}, False),
        (["heron"], {"result": "heron"}, False),
        (["1", "2"], {"result": [1, 2]}, False),
        ([], {"result": []}, True),
    ],
)
def test_structured_data_is_sent_unless_the_text_repeats_it(texts, data, added):
    result = SimpleNamespace(content=[SimpleNamespace(type="text", text=t) for t in texts], structured_content=data)
    assert result_text(result, None) == "\n".join([*texts, json.dumps(data)] if added else texts)


def test_a_tilde_stands_for_the_home_folder(project):
    words = ["-c", 'echo "$1 $2 $3 $DATA" > "$0"', "~/said", "--in=~/a", "a~/b", "~x"]
    give(project, s={"command": "sh", "args": words, "env": {"DATA": "~"}})
    project.act(call("McpConfig", action="list"))
    eventually((project.home / "said").exists)
    assert (project.home / "said").read_text() == f"--in={project.home}/a a~/b ~x {project.home}\n"
