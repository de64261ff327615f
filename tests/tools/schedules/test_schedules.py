import asyncio
import subprocess
import time
from contextlib import aclosing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from msgspec.structs import replace

from lsp_agent.agent.loop.runner import run_task
from lsp_agent.agent.task import Task
from lsp_agent.service.chat.schedule_commands import _parsed
from lsp_agent.tools.schedules import jobs
from lsp_agent.tools.schedules.unattended import TransientJobs
from tests.support.chat import talk
from tests.support.model import Turn, bash, call, edit, outside, say
from tests.support.project import Listener, eventually

CREATE = call("CronCreate", cron="0 9 * * *", prompt="Tidy up.")
BERLIN = ZoneInfo("Europe/Berlin")


def schedule(project, turn=CREATE, flags=()):
    """Makes a durable job, and has it be three days overdue."""
    project.run(turn, flags=["--allow", "CronCreate", *flags])
    (job,) = jobs.ScheduleStore().all()
    jobs.ScheduleStore().put(replace(job, due=time.time() - 3 * 86400))
    project.model.requests.clear()
    return job


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        ("30 2 * * *", "2027-03-27 12:00", ["28 03:00+0200", "29 02:30+0200"]),
        ("30 2 * * *", "2027-10-30 12:00", ["31 02:30+0200", "01 02:30+0100"]),
        ("0 * * * *", "2027-10-31 01:30", ["31 02:00+0200", "31 02:00+0100", "31 03:00+0100"]),
    ],
)
def test_times_are_local_and_right_across_clock_changes(monkeypatch, cron, start, expected):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    stamp, times = datetime.fromisoformat(start).replace(tzinfo=BERLIN).timestamp(), []
    for _ in expected:
        stamp = jobs.next_time(cron, stamp)
        times.append(datetime.fromtimestamp(stamp, BERLIN).strftime("%d %H:%M%z"))
    assert times == expected


@pytest.mark.parametrize("cron", ["daily", "61 * * * *", "0 0 30 2 *", "* * * * * *"])
def test_a_bad_expression_is_refused_by_name(project, cron):
    assert f"`{cron}` is wrong" in project.result_of(call("CronCreate", cron=cron, prompt="x"))


def test_create_list_and_delete(project):
    assert "Not allowed" in project.result_of(CREATE)
    job = schedule(project)
    assert "Tidy up." in project.cli("cron").stdout
    project.run(
        call("CronList"),
        call("CronDelete", id="nope"),
        call("CronDelete", id=job.id),
        call("CronList"),
        flags=["--mode", "bypass"],
    )
    assert [told[:12] for told in project.model.results] == [
        f"{job.id}  `0",
        "There is no ",
        "Deleted " + job.id[:4],
        "No prompt is",
    ]


@pytest.mark.parametrize("recurring", [True, False])
def test_after_downtime_two_daemons_run_it_once(project, recurring):
    schedule(project, call("CronCreate", cron="0 9 * * *", prompt="Tidy up.", recurring=recurring))
    daemons = [project.start("cron", "daemon", "--once", stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [daemon.wait(60) for daemon in daemons] == [0, 0]
    assert len(project.model.requests) == 1
    assert [job.due > time.time() for job in jobs.ScheduleStore().all()] == [True] * recurring


def test_it_has_no_more_permission_than_when_it_was_made_and_a_question_parks_it(project):
    schedule(project, flags=["--mode", "bypass", "--allow", "Bash(touch old)"])
    (project.home / "agent/config.toml").write_text('mode = "bypass"\nallow = ["Bash"]\n')
    project.model.script[:] = [outside("touch old"), outside("touch new")]
    assert ": waiting" in project.cli("cron", "daemon", "--once").stdout
    assert list(project.tree()) == ["old"]
    assert project.cli("approve", project.cli("conversations", "--json").result[0]["id"]).returncode == 0
    assert sorted(project.tree()) == ["new", "old"]


def test_a_rule_that_was_taken_out_of_the_settings_no_longer_counts(project):
    (settings := project.home / "agent/config.toml").parent.mkdir(exist_ok=True)
    settings.write_text('allow = ["Bash(touch old)"]\n')
    schedule(project)
    settings.unlink()
    project.model.script[:] = [bash("touch old")]
    assert ": waiting" in project.cli("cron", "daemon", "--once").stdout and project.tree() == {}


def test_the_daemons_change_arrives_as_a_proposal_in_the_editor(project, editor):
    e = editor().open("f", project.write({"f": "a\n"}).read("f"))
    schedule(project, flags=["--apply"])
    project.model.script[:] = [edit("f", "a", "b")]
    daemon = project.start("cron", "daemon", stdout=subprocess.DEVNULL)
    try:
        eventually(lambda: e.marks("f"))
    finally:
        daemon.terminate()
    assert (daemon.wait(20), project.read("f")) == (0, "a\n")
    e.choose("f", 0, "Accept all: Scheduled: Tidy up.")
    assert e.buffers["f"] == "b\n"


def test_one_that_is_not_durable_runs_in_its_own_process_and_is_not_stored(project):
    project.model.script[:] = [
        call("CronCreate", cron="0 9 * * *", prompt="Later.", durable=False, recurring=False),
        say("Set."),
        say("Ran."),
    ]

    user = Listener()

    async def main():
        async with aclosing(project.session(mode="bypass")) as session:
            conversation = session.conversations.get((await run_task(session, Task("Go.", "Go"), user)).conversation)
            passing = session.resource(TransientJobs).jobs
            passing |= {id: replace(job, due=0) for id, job in passing.items()}
            await conversation.wait_for_message(30)
            return conversation.inbox

    assert "done. Ran." in asyncio.run(main())[0] and jobs.ScheduleStore().all() == []
    assert "done. Ran." in user.events[-1].text


def test_sleep_waits_and_wakes_for_news(project):
    job = call("Bash", command="sleep 0.3", run_in_background=True)
    project.run(
        call("Sleep", duration_ms=20), call("Sleep"), job, call("Sleep", seconds=600), flags=["--mode", "bypass"]
    )
    assert [told[:5] for told in project.model.results[:2] + project.model.results[3:]] == ["Slept", "Give ", "Woken"]


def test_a_wakeup_outside_a_loop_goes_on_with_the_run(project):
    done = project.run(call("ScheduleWakeup", delaySeconds=0.05, prompt="Look again."), say("Later."), say("Looked."))
    assert done.result["text"] == "Looked." and "Look again." in project.model.told


def test_a_loop_with_no_interval_lasts_while_the_model_schedules_it(project):
    wake = call("ScheduleWakeup", delaySeconds=0.05)
    (result,) = talk(project, "/loop watch it", script=[wake, say("1"), wake, say("2"), say("Over.")])
    assert result.text == "Over." and project.model.told.count("watch it") == 3


def test_a_loop_with_an_interval_repeats_until_a_round_fails(project):
    result, empty = talk(project, "/loop 1s check", "/loop 5m", script=[say("1"), Turn("revoked", status=401)])
    assert "revoked" in result.text and project.model.arrivals[1] - project.model.arrivals[0] > 0.5
    assert "Give a prompt" in empty.text


def test_a_notification_reaches_the_front_end_and_the_desktop_as_text(project):
    notify = project.home / "notify-send"
    notify.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > "$HOME/shown"\n')
    notify.chmod(0o755)
    project.env |= {"PATH": f"{project.home}:{project.env['PATH']}", "DISPLAY": ":99"}
    done = project.run(call("PushNotification", message="--urgent <b>done</b>"))
    assert "--urgent <b>done</b>" in done.stderr
    assert (project.home / "shown").read_text() == "--\nlsp-agent\n--urgent &lt;b&gt;done&lt;/b&gt;\n"


@pytest.mark.parametrize(
    ("turn", "told"),
    [
        (call("Sleep", seconds=7200), "3600"),
        (call("ScheduleWakeup", delaySeconds=-1), "delaySeconds"),
        (call("PushNotification", message=""), "message"),
    ],
)
def test_a_value_out_of_range_is_refused_by_name(project, turn, told):
    assert project.run(turn).returncode == 0 and told in project.model.results[0]


def test_a_zone_with_no_name_is_refused_with_the_remedy(project):
    project.env["TZ"] = "CET-1CEST"
    project.run(CREATE, flags=["--allow", "CronCreate"])
    assert "Set TZ" in project.model.results[0]


@pytest.mark.parametrize(
    ("typed", "seconds"), [("5m", 300), ("1h30m", 5400), ("1.5h", 5400), ("every 2 minutes", 120), ("10min", 600)]
)
def test_an_interval_as_people_type_it(typed, seconds):
    assert _parsed(f"{typed} mind the build") == (seconds, "mind the build")
    assert _parsed("3 more tests") == (None, "3 more tests")


def test_a_loop_repeats_a_skill_and_says_what_each_round_changed(project):
    project.write({".claude/skills/tidy/SKILL.md": "---\ndescription: Tidies.\n---\nTidy $ARGUMENTS.", "f": "a\n"})
    script, user = [edit("f", "a", "b") + call("ScheduleWakeup", delaySeconds=0), say("1")], Listener()
    _, refused = talk(project, "/loop /tidy f", "/loop 1m /cost", script=script, user=user, mode="accept-edits")
    assert project.model.told.count("Tidy f.") == 2 and "1 hunk applied in f" in str(user.events)
    assert "is neither" in refused.text


def test_max_cost_limits_a_loop_as_a_whole(project):
    billed = b'data: {"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25}}\n\n'
    rounds = [Turn(raw=say("Fine.").body().replace(b"data: [DONE]", billed + b"data: [DONE]"))] * 3
    rounds.append(Turn("revoked", status=401))
    (result,) = talk(project, "/loop 1s check", script=rounds, max_cost=0.4)
    assert (result.status, len(project.model.requests)) == ("done", 2)
