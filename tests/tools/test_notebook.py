import json
import os

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsp_agent.text import notebook
from lsp_agent.workspace.disk.media import media_type
from tests.support.model import call

STYLES = {
    "jupyter": lambda value: json.dumps(value, indent=1, ensure_ascii=False) + "\n",
    "escaped": lambda value: json.dumps(value, indent=2),
    "windows": lambda value: json.dumps(value, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
    "compact": lambda value: json.dumps(value, separators=(",", ":")),
    "one line": json.dumps,
}
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def sample(minor=5):
    outputs = [
        {"name": "stdout", "output_type": "stream", "text": ["\x1b[1m3\x1b[0m\n"]},
        {"data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}, "metadata": {}, "output_type": "display_data"},
    ]
    cells = [
        {"cell_type": "markdown", "id": "title", "metadata": {}, "source": ["# Café"]},
        {
            "cell_type": "code",
            "execution_count": 1,
            "id": "sum",
            "metadata": {},
            "outputs": outputs,
            "source": ["x = 3\n", "print(x)"],
        },
    ]
    cells = [{key: value for key, value in cell.items() if key != "id" or minor >= 5} for cell in cells]
    return {"cells": cells, "metadata": {"by": "é"}, "nbformat": 4, "nbformat_minor": minor}


def edit(**arguments):
    return call("NotebookEdit", notebook_path="n.ipynb", **arguments)


def test_read_shows_cells_and_short_outputs(project):
    shown = project.write({"n.ipynb": json.dumps(sample())}).result_of(call("Read", file_path="n.ipynb"))
    assert shown.endswith(
        '<cell id="sum" type="code">\nx = 3\nprint(x)\n</cell>\n<output>\n3\n<Figure> [image/png]\n</output>'
    )


def test_a_damaged_notebook_is_read_as_text_and_not_edited(project):
    project.write({"n.ipynb": '{"cells": [\n<<<<<<<'})
    assert "2\t<<<<<<<" in project.result_of(call("Read", file_path="n.ipynb"))
    assert "not a valid notebook" in project.result_of(edit(cell_id="0", new_source=""))


def test_the_tool_replaces_inserts_and_deletes(project):
    project.write({"n.ipynb": STYLES["jupyter"](sample())})
    assert "No cell has the id" in project.result_of(edit(cell_id="nope", new_source="x"))
    assert "new_source" in project.result_of(edit(cell_id="sum"))
    project.act(
        edit(cell_id="sum", new_source="y = 4"),
        edit(cell_id="sum", new_source="Done", cell_type="markdown", edit_mode="insert"),
        edit(cell_id="title", edit_mode="delete"),
    )
    assert [cell[1:] for cell in notebook.cells(project.read("n.ipynb"))] == [
        ("code", "y = 4", "3\n<Figure> [image/png]"),
        ("markdown", "Done", ""),
    ]


@pytest.mark.parametrize("minor", [4, 5])
@pytest.mark.parametrize("style", STYLES)
@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 2),
            st.integers(0, 9),
            st.sampled_from(["code", "markdown", "raw"]),
            st.text('aé"\\\n]😀', max_size=6),
        ),
        max_size=6,
    )
)
def test_edits_stay_valid_and_in_the_style_of_the_file(style, minor, steps):
    text = STYLES[style](sample(minor))
    expected = [cell[1:3] for cell in notebook.cells(text)]
    for step, place, kind, source in steps:
        at = place % (len(expected) or 1)
        if step == 0 or not expected:
            text = notebook.insert_cell(text, at, kind, source)
            expected.insert(at, (kind, source))
        elif step == 1:
            text, expected[at] = notebook.replace_cell(text, at, source, kind), (kind, source)
        else:
            text = notebook.delete_cell(text, at)
            del expected[at]
    assert [cell[1:3] for cell in notebook.cells(text)] == expected
    assert text == STYLES[style](json.loads(text))
    assert not list(nbformat.validator.iter_validate(json.loads(text)))


def test_an_empty_file_is_a_notebook_without_cells():
    assert notebook.with_cells("", []) == ""
    nbformat.validate(json.loads(notebook.insert_cell("", 0, "code", "x")))


def test_untouched_lines_keep_their_escapes():
    text = STYLES["jupyter"](sample()).replace("x = 3", "x \\u003d 3")
    assert notebook.replace_cell(text, 1, "x = 3\nx") == text.replace('"print(x)"', '"x"')


def test_an_editors_cells_keep_the_outputs_of_those_they_came_from():
    text = STYLES["jupyter"](sample())
    title, code = (cell[1:3] for cell in notebook.cells(text))

    def ids(*wanted):
        return [cell.id for cell in notebook.cells(notebook.with_cells(text, wanted))]

    assert notebook.with_cells(text, [title, code]) == text
    assert ids(code, title) == ["sum", "title"]
    assert ids(title, ("code", "import os"), ("code", "x = 4\nprint(x)"))[::2] == ["title", "sum"]
    assert ids(title, code, ("code", "a")) == ids(title, code, ("code", "ab"))
    assert len(set(ids(code, code, code))) == 3


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (PNG, "image/png"),
        (b"\xff\xd8\xff\xe0", "image/jpeg"),
        (b"GIF89a\1\0\1\0", "image/gif"),
        (b"RIFF\n\0\0\0WEBPVP8L", "image/webp"),
        (b"%PDF-1.7\n", "application/pdf"),
        (b"\0\0\0\x20ftypisom", "video/mp4"),
        (b"\0\0\0\x14ftypqt  ", "video/quicktime"),
        (b"\x1a\x45\xdf\xa3\x9f\x42\x86\x81\1\x42\x82\x84webm", "video/webm"),
        (b"\0\0\0\x18ftypheic", None),
        (b"GIF89a is a format", None),
        (b"the wide world", None),
    ],
)
def test_media_is_known_by_its_content(data, kind):
    assert media_type(data) == kind


def test_read_attaches_an_image_up_to_a_limit(project):
    project.write({"shot.txt": PNG, "big.png": PNG})
    os.truncate(project.root / "big.png", 33 << 20)
    project.act(call("Read", file_path="big.png"))
    assert "32 MB" in project.model.results[-1]
    assert "shot.txt is attached (image/png" in project.result_of(call("Read", file_path="shot.txt"))
