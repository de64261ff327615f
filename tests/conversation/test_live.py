import weakref
from pathlib import Path

from lsp_agent.agent.overflow import clamp
from lsp_agent.conversation.live import LiveConversations


def test_old_conversations_are_let_go_unless_they_are_held_or_have_news():
    live = LiveConversations(Path)
    idle, running, watched = weakref.ref(live.get("idle")), live.get("running"), live.get("watched")
    live.get("told").tell("early")
    for number in range(100):
        live.get(f"a{number}")
    watched.tell("late")  # as a background command does when it ends
    del watched
    for number in range(100):
        live.get(f"b{number}")
    assert idle() is None and live.get("running") is running
    assert (live.get("told").inbox, live.get("watched").inbox) == (["early"], ["late"])


def test_only_the_newest_long_results_are_kept_and_no_commands_log_goes(tmp_path):
    (tmp_path / "job-1.log").touch()
    notes = [clamp(f"{number} " * 1000, 500, tmp_path, "id") for number in range(120)]
    kept = list(tmp_path.glob("*.txt"))
    assert len(kept) == 100 and any(str(path) in notes[-1] for path in kept) and (tmp_path / "job-1.log").exists()
