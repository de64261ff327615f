"""What typed words mean as the answer to a question."""

from lsp_agent.agent.questions import Answer, Option, Question


def chosen(question: Question, typed: str) -> Answer | None:
    """Works out the answer that typed words mean, or returns None if that is unclear.

    It is an option by its number or its start, a no with its reason, or the user's own words.
    """
    typed = typed.strip()
    if not typed:
        return question.least
    if option := _option(question, typed):
        return Answer((option,))
    several = [_option(question, word) for word in typed.replace(",", " ").split()]
    if question.multiple and several and all(several):
        return Answer(tuple(option for option in question.choices if option in several))
    word, _, reason = typed.partition(" ")
    if question.refusal and word.lower().rstrip(",:.") in ("n", "no"):
        return Answer((question.refusal,), reason.strip())
    if question.free_text:
        return Answer(text=typed)
    return Answer((question.refusal,), typed) if question.refusal and reason else None


def answer_hints(question: Question) -> list[str]:
    """Says what the user may type instead of choosing an option."""
    if question.free_text:
        return ["or type your own words"]
    return ["or type why not"] if question.refusal else []


def _option(question: Question, typed: str) -> Option | None:
    numbered = {str(number): option for number, option in enumerate(question.choices, 1)}
    named = {option.label.lower(): option for option in question.choices}
    started = [option for option in question.choices if option.label.lower().startswith(typed.lower())]
    return named.get(typed.lower()) or numbered.get(typed) or (started[0] if len(started) == 1 else None)
