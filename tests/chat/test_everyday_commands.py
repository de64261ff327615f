import asyncio
from contextlib import aclosing

import pytest

from lsp_agent.agent.events import Started
from lsp_agent.service.requests.chat_line import ChatLine
from tests.support.chat import talk
from tests.support.model import bash, edit, say, write
from tests.support.project import Listener

THREE_TURNS = (
    *(edit("a.txt", "0", "1"), say("One.")),
    *(edit("a.txt", "1", "2") + write("new/b.txt", "b\n"), say("Two.")),
    *(edit("a.txt", "2", "3"), say("Three.")),
)


def prompts(project):
    events = project.chat.service.conversations.transcript(project.chat.conversation)
    return [event.prompt for event in events if isinstance(event, Started)]


@pytest.mark.parametrize("save", [True, False])
def test_rewind_takes_back_applied_code_and_the_conversation(project, save):
    project.write({"a.txt": "0\n"})
    lines = ("First", "Second", "Third", "/rewind 2", "Instead")
    *_, rewound, _ = talk(project, *lines, script=THREE_TURNS, mode="accept-edits", save=save)
    assert project.tree() == {"a.txt": b"1\n"} and not (project.root / "new").exists()
    assert rewound.unsent == ("Second",) and "a.txt, new/b.txt" in rewound.text
    assert "First" in project.model.told and "Second" not in project.model.told and "rejected" not in project.model.told
    assert prompts(project) == ["First", "Instead"]


@pytest.mark.parametrize("accepts", [(), ("/accept",)])
def test_rewind_brings_back_the_change_that_was_pending(project, accepts):
    project.write({"a.txt": "0\n"})
    *_, shown = talk(project, "First", "Second", *accepts, "Third", "/rewind 2", "/diff", script=THREE_TURNS)
    assert project.tree() == {"a.txt": b"0\n"}
    assert "-0\n+1\n" in shown.text and "b.txt" not in shown.text and "1 hunk to review" in shown.text


def test_rewinds_add_up_and_undo_gives_the_code_back(project):
    project.write({"a.txt": "0\n"})
    user = Listener("Third")
    talk(
        project, "First", "Second", "Third", "/rewind", "/rewind 1", script=THREE_TURNS, user=user, mode="accept-edits"
    )
    assert user.questions[0].options[:3] == ("Third", "Second", "First")
    assert project.tree() == {"a.txt": b"0\n"} and prompts(project) == []
    talk(project, "/undo")
    assert project.read("a.txt") == "2\n"


def test_rewind_keeps_the_users_typing_and_other_conversations(project, model):
    filler = "-\n" * 9
    project.write({"a.txt": f"0\n{filler}x\n"})
    model.script[:] = [bash("sed -i s/0/1/ a.txt"), say("One."), edit("a.txt", "x", "y")]

    async def main():
        async with aclosing(project.service(mode="bypass")) as service:
            id = (await service.tasks.run(ChatLine("Mine"), Listener())).conversation
            await service.tasks.run(ChatLine("Another's"), Listener())
            rewind = ChatLine("/rewind 1", conversation=id)
            project.write({"a.txt": f"typed over\n{filler}y\n"})
            refused = await service.tasks.start(rewind, Listener()).outcome
            assert "Nothing was taken back" in refused.text and service.conversations.transcript(id)
            project.write({"a.txt": f"1\n{filler}y\ntyped\n"})
            await service.tasks.run(rewind, Listener())

    asyncio.run(main())
    assert project.read("a.txt") == f"0\n{filler}y\ntyped\n"


def test_diff_shows_what_was_applied_and_clear_starts_afresh(project):
    project.write({"a.txt": "0\n"})
    results = talk(project, "First", "Second", "/diff", "/clear", "/diff", script=THREE_TURNS, mode="accept-edits")
    assert "-0\n+2\n" in results[2].text and "+b" in results[2].text
    assert (results[3].conversation, results[4].text) == ("", "There is no change to show.")


def test_init_proposes_the_file(project):
    (result,) = talk(project, "/init mention make", script=[write("AGENTS.md", "Run make.\n")])
    assert "mention make" in project.model.told and "+Run make." in result.proposal.diff and not project.tree()


def test_permissions_lists_the_rules_and_forgets_a_saved_one(project):
    project.session().config.save_rules(["Bash(make *)"])
    lines = ("/permissions", "/permissions forget Bash(make *)", "/permissions")
    before, _, after = talk(project, *lines, deny=["Read(vault/**)"])
    assert "Denied:\n```\nRead(vault/**)" in before.text and before.text.count("Bash(make *)") == 1
    assert "not trusted" in after.text and "make" not in after.text


def test_a_sentence_that_starts_with_a_path_is_a_message(project):
    message, typo, alone = talk(project, "/login returns 500, why?", "/resme last", "/login", script=[say("A bug.")])
    assert message.text == "A bug." and "/login returns 500, why?" in project.model.told
    assert "Did you mean /resume?" in typo.text and "There is no /login" in alone.text


def test_choices_are_described_and_show_no_id(project):
    user = Listener("Same title (2)")
    first, _, second, *_, resumed = talk(
        project, "Same title", "/new", "Same title", "/mode", "/model", "/resume", user=user
    )
    modes, models, history = user.questions
    assert all(choice.description for question in user.questions for choice in question.choices[:-1])
    assert models.choices[0].description == "In use" and any("Needs " in each.description for each in models.choices)
    assert "plan" in modes.options and second.conversation not in str(
        [(each.label, each.description) for each in history.choices]
    )
    assert resumed.conversation == first.conversation
