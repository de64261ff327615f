from tests.support.model import call, held, say, write
from tests.support.terminal import DOWN, ENTER, ESC, TAB


def todos(*states):
    return call("TodoWrite", todos=[{"content": f"Step {n}", "status": state} for n, state in enumerate(states, 1)])


def test_the_todo_list_is_drawn_in_place(chat):
    second, end = held(todos("completed", "in_progress")), held(todos("completed", "completed"))
    terminal = chat(todos("in_progress", "pending"), second, end, say("All done."))
    terminal.send("go", "◐ Step 1\n○ Step 2")
    second.gate.set()
    terminal.see("● Step 1\n◐ Step 2", without="○")
    end.gate.set()
    terminal.see("All done.", "● Step 1\n● Step 2", without="Esc cancels")
    assert terminal.screen.count("Step 1") == 1


def test_a_plan_is_shown_and_nothing_changes_until_it_is_approved(project, chat):
    plans = [call("ExitPlanMode", plan=f"# Plan {name}\n\n- **write** it") for name in "AB"]
    terminal = chat(write("f", "early"), *plans, write("f", "late"), say("Written."), flags=["--mode", "plan"])
    terminal.send("go", "✗ Write f", "Plan A\n\n • write it", "❯ 1. Yes")
    terminal.send("too vague", "Plan B", "❯ 1. Yes")
    assert "too vague" in project.model.results[-1]
    terminal.send("", "+late", "Apply this change?")


def test_questions_take_one_option_several_or_the_users_own_words(project, chat):
    options = [{"label": "Red", "description": "It is warm"}, "Green", "Blue"]
    asked = [
        {"question": text, "options": options, "multiSelect": "many" in text}
        for text in ("One?", "How many?", "Other?")
    ]
    terminal = chat(call("AskUserQuestion", questions=asked), say("Thanks."))
    terminal.send("go", "Red: It is warm", "One?", "❯ 1. Red")
    terminal.send(DOWN, "How many?", "Space ticks")
    terminal.type(f" {DOWN}{DOWN} ")
    terminal.see("[x] Red", "[ ] Green", "[x] Blue")
    terminal.send("", "Other?", "❯ 1. Red")
    terminal.send("a deep mauve", "Thanks.")
    assert project.model.results[-1] == "One?\nGreen\n\nHow many?\nRed\nBlue\n\nOther?\na deep mauve"


def test_skills_are_commands_and_instructions_and_memory_reach_the_model(project, chat):
    skill = "---\nname: port\ndescription: Ports code over.\n---\nPort $ARGUMENTS with care."
    skills = {".lsp-agent/skills/port/SKILL.md": skill, ".lsp-agent/skills/bad/SKILL.md": "---\nname: [\n---\n"}
    project.write({"AGENTS.md": "Use tabs.", **skills})
    terminal = chat(call("SaveMemory", fact="Likes herons", scope="user"), say("Ported."), say("Hello."))
    terminal.type("/por")
    terminal.see("Ports code over.")
    terminal.type(f"{TAB} api.py{ENTER}")
    terminal.see("is skipped", "Allow SaveMemory: Likes herons", "❯ 1. Yes")
    terminal.send("y", "Ported.")
    assert "Port api.py with care." in project.model.told and "Use tabs." in str(project.model.requests[-1])
    terminal.send("/new", "A new conversation.")
    terminal.send("hi", "Hello.")
    assert "Likes herons" in str(project.model.requests[-1])


def test_a_resumed_conversation_shows_its_todo_list(project, chat):
    id = project.run(todos("completed", "in_progress")).result["conversation"]
    chat(flags=["--resume", id]).see("● Step 1\n◐ Step 2")


def test_the_footer_shows_a_plan_mode_that_the_model_began_and_shift_tab_ends_it(chat):
    terminal = chat(call("EnterPlanMode"), planned := held(say("Planned.")), write("f", "x"), say("Written."))
    terminal.send("go", "plan · openai")
    planned.gate.set()
    terminal.see("Planned.", "plan · openai", without="Esc cancels")
    terminal.type("\x1b[Z")
    terminal.see("Planned.", without="plan · openai")
    terminal.send("go on", "Apply this change?")


def test_a_loop_says_when_its_next_round_is_and_a_line_starts_it_early(project, chat):
    terminal = chat(say("Round one."), say("Round two."))
    terminal.send("/loop 1h look", "Round one.", "The next round is at", "Waiting")
    terminal.send("look closer", "Round two.", "Waiting")
    terminal.type(ESC)
    terminal.see("The loop has ended.", without="Esc cancels")
    assert "look closer" in project.model.told
