import asyncio
import json
import os
import time

import msgspec
import pytest

from lsp_agent.agent.calls.catalogue import Provided
from lsp_agent.agent.calls.tool import Effects, Tool
from lsp_agent.tools.catalogue import built_in_tools
from tests.support.chat import offered
from tests.support.model import Turn, call, say
from tests.support.project import Listener, children_of, eventually, is_running
from tests.tools.media.vendors import KEYS, Vendors


@pytest.fixture(autouse=True)
def compiled_once(project, tmp_path_factory):
    (shared := tmp_path_factory.getbasetemp() / "wasmtime").mkdir(exist_ok=True)
    (cache := project.home / "agent" / "cache").mkdir(parents=True)
    (cache / "wasmtime").symlink_to(shared)


def script(code, **more):
    return call("Codemode", code=code, **more)


def with_tool(name, run):
    """The built-in tools, and one that needs no leave and takes a `prompt`."""
    arguments = msgspec.defstruct("Arguments", [("prompt", str, "")])
    catalogue = built_in_tools().narrowed(None, [name])
    return catalogue.extended(Provided({name: Tool(name, "", arguments, run, lambda _: Effects())}))


def vms(pid):
    return [child for child, command in children_of(pid).items() if "codemode.worker" in command]


def test_run_returns_only_what_is_printed_and_journals_the_calls(project):
    project.write({"a.txt": "one\ntwo\n", "b.txt": "unprinted\n", "quickjs_rs.py": "raise SystemExit"})
    code = """
        const texts = await Promise.all(["a.txt", "b.txt"].map(file_path => tools.Read({file_path})));
        await Promise.all(["one", "two"].map(word =>
            tools.Edit({file_path: "a.txt", old_string: word, new_string: word.toUpperCase()})));
        console.log(texts.map(text => text.includes("one")), "é😀");
        return {done: new Set([1])};"""
    done = project.run(script(code), flags=["--codemode-only", "--apply"])
    assert project.model.results == ['[true,false] é😀\n{"done":[1]}']
    assert project.read("a.txt") == "ONE\nTWO\n"
    assert offered(project.model.requests[0]) == ["Codemode"]
    [journal] = project.home.rglob(f"{done.result['conversation']}.jsonl")
    records = map(json.loads, journal.read_bytes().splitlines())
    assert [each["call"]["name"] for each in records if "parent" in each] == ["Read", "Read", "Edit", "Edit"]


def test_run_says_why_a_script_failed_and_goes_on(project):
    failures = [
        (script("print('before');\nmissing()"), "before\nThe script failed"),
        (script("\nlet = = 1"), "(line 2)"),
        (script("await tools.Read({file_path: 'none'})"), "none"),
        (script("await tools.Bash({command: 'touch made'})"), "nobody is here to agree"),
        (script("await tools.CallTool({name: 'codemode', arguments: {code: ''}})"), "cannot call Codemode"),
        (script("await tools.Read('a.txt')"), "Wrong arguments"),
        (script("await new Promise(() => {})"), "nothing will settle"),
        (script("await import('os')"), "Error loading module"),
        (script("print('begun'); for (;;);", seconds=0.5), "begun\nThe script failed"),
        (script("/(a*)*b/.test('a'.repeat(60))", seconds=0.2), "over 0.2 s"),
        (script("for (;;) await 0", seconds=0.2), "over 0.2 s"),
        (script("for (;;) print('x'.repeat(1e5))"), "Print less"),
        (script("for (;;) tools.Glob({pattern: 'none'})"), "1,000 calls"),
        (script("const all = []; for (;;) all.push(new Uint8Array(1 << 24))"), "out of memory"),
        (script("(function again() { again() })()"), "stack"),
    ]
    assert project.run(*(turn for turn, _ in failures), script("print('well')")).returncode == 0
    *results, last = project.model.results
    for result, (_, expected) in zip(results, failures, strict=True):
        assert expected in result and "The script failed" in result
    assert last == "well" and not project.tree()


def test_the_vm_is_capped_bare_and_new_for_each_script(project):
    project.act(
        script("const all = []; try { for (;;) all.push(new Uint8Array(1 << 20)) } catch {} return all.length"),
        script("globalThis.left = 1; Array.prototype.join = null"),
        script("return [typeof left, typeof fetch, typeof require, typeof std, typeof os, typeof emit].join()"),
        script("const depth = n => n && 1 + depth(n - 1); return depth(1500)"),
    )
    megabytes, _, kinds, depth = project.model.results
    assert 200 < int(megabytes) < 256 and set(kinds.split(",")) == {"undefined"} and depth == "1500"
    assert not vms(os.getpid())


def test_state_commits_on_success_and_belongs_to_the_conversation(project):
    count = script("state.count = (state.count ?? 0) + 1; return state.count")
    spoilers = ["throw 1", "state.map = new Map()", "state.big = 'x'.repeat(1e6)", "state = null"]
    id = project.run(count, *(script(f"state.count = 99; {each}") for each in spoilers)).result["conversation"]
    assert all("The script failed" in result for result in project.model.results[1:])
    project.run(count, flags=["--resume", id])
    assert project.model.results[-1] == "2"
    project.act(count, count, save=False)
    assert project.model.results == ["1", "2"]
    assert [path.name for path in project.home.rglob("scripts/*")] == [f"{id}.json"]


def test_calls_run_together_and_waiting_is_free(project):
    everyone = asyncio.Barrier(8)

    async def meet(args, context):
        await asyncio.wait_for(everyone.wait(), 20)
        await asyncio.sleep(1.2)
        return args.prompt

    code = "return (await Promise.all([...'abcdefgh'].map(prompt => tools.Meet({prompt})))).join('')"
    assert project.result_of(script(code, seconds=1), catalogue=with_tool("Meet", meet)) == "abcdefgh"


def test_nested_calls_ask_and_obey_plan_mode(project):
    user, touch = Listener("Yes"), script("await tools.Bash({command: 'touch made'})")
    assert "read-only" in project.result_of(touch, frontend=user, mode="plan")
    project.act(touch, frontend=user)
    assert ["touch made" in question.text for question in user.questions] == [True] and "made" in project.tree()


def test_calls_that_have_begun_end_before_the_script_does(project):
    ended = []

    async def slow(args, context):
        await asyncio.sleep(0.1)
        ended.append(args.prompt)
        return ""

    project.act(
        script("await Promise.all([tools.Slow({prompt: 'a'}), tools.None()])"),
        script("tools.Slow({prompt: 'b'}); tools.None()"),
        catalogue=with_tool("Slow", slow),
    )
    assert ended == ["a", "b"] and "not awaited failed: There is no tool" in project.model.results[1]


def test_a_script_finds_the_tools_that_it_may_use(project):
    code = """const names = await findTools(), [read] = await findTools("Read");
        const [best] = await findTools("url pdf markdown");
        print(names.includes("Grep"), names.includes("Write"), "Grep" in tools, read.parameters.required, best.name)"""
    assert project.result_of(script(code), disallowed_tools=["Write"]) == 'true false true ["file_path"] WebFetch'
    assert "There is no tool" in project.result_of(script(""), codemode=True, no_tools=True)


def test_run_classifies_with_the_quick_model_and_counts_it(project):
    (project.home / "agent" / "config.toml").write_text('quick_model = "openai-compatible/quick"')
    code = "for (const text of ['It crashes', 'Hm']) print(await classify(text, ['bug', 'wish']).catch(String))"
    done = project.run(script(code), Turn("**Bug**.", usage=(40, 2)), say("Not a bug"))
    assert project.model.results == ["bug\nError: The model chose none of the labels. It said: Not a bug"]
    assert project.model.requests[1]["model"] == "quick" and "It crashes" in str(project.model.requests[1])
    assert done.result["usage"]["input_tokens"] == 40


def test_images_are_made_by_the_tool_and_shown_only_on_request(project):
    code = "print(await generateImage('A cat', 'a.png', {quality: 'low'})); await tools.Read({file_path: 'a.png'})"
    with Vendors() as vendors:
        (project.home / "agent" / "config.toml").write_text(f"providers.openai.base_url = '{vendors.url}/openai/v1'")
        project.env["OPENAI_API_KEY"] = KEYS["openai"]
        project.run(script(code), flags=["--allow", "GenerateImage"])
        vendors.shutdown()
    assert project.model.results[0].startswith("Saved a.png") and vendors.orders[0]["quality"] == "low"
    assert "image/png;base64" not in str(project.model.requests[-1])
    project.act(script("await view('Read', {file_path: 'a.png'})"))
    assert "image/png;base64" in str(project.model.requests[-1])


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_busy_vm_ends_with_the_run(project, stop):
    project.model.script[:] = [script("for (;;);", seconds=300)]
    with project.start("run", "Do it.") as run:
        [vm] = eventually(lambda: vms(run.pid))
        time.sleep(0.5)
        getattr(run, stop)()
    eventually(lambda: not is_running(vm))


def test_a_function_that_is_not_awaited_cannot_fail_unseen_and_store_state(project):
    main = "async function main() { state.half = 1; await tools.Glob({pattern: '*'}); missing() }"
    project.act(script(f"{main}; main()"), script("print(state, tools)"))
    assert "`await main()`" in project.model.results[0] and project.model.results[1] == "{} {}"


def test_the_model_hears_when_a_script_counted_only_part_of_a_result(project):
    project.write({"long.txt": "a line of some length\n" * 3000, "short.txt": "one\n"})
    calls = [
        "Read({file_path: 'long.txt'})",
        "Bash({command: 'cat long.txt'})",
        "Grep({pattern: 'line', output_mode: 'content'})",
        "Read({file_path: 'short.txt'})",
    ]
    project.act(*(script(f"return (await tools.{each}).split('\\n').length") for each in calls), mode="bypass")
    assert ["only part of a result" in each for each in project.model.results] == [True, True, False, False]
    assert project.model.results[2] == "3000"  # more than a model is sent at once


def test_tools_are_found_by_a_list_of_names(project):
    assert project.result_of(script("return (await findTools(['Read', 'Grep'])).map(t => t.name)")) == '["Read","Grep"]'
