"""What typed words mean as the answer to a question."""

from lsp_agent.agent.questions import NO, Question


def chosen(question: Question, typed: str) -> str | None:
    """Works out the answer that typed words mean, or returns None if that is unclear.

    It is an option by its number or its start, a no with its reason, or the user's own words.
    """
    typed = typed.strip()
    if not typed:
        return question.options[-1] if question.options else None
    if option := _option(question, typed):
        return option
    several = [_option(question, word) for word in typed.replace(",", " ").split()]
    if question.multiple and several and all(several):
        return "\n".join(option for option in question.options if option in several)
    word, _, reason = typed.partition(" ")
    if NO in question.options and word.lower().rstrip(",:.") in ("n", "no"):
        return f"{NO}: {reason.strip()}" if reason else NO
    if question.free_text:
        return typed
    return f"{NO}: {typed}" if NO in question.options and reason else None


def answer_hints(question: Question) -> list[str]:
    """Says what the user may type instead of choosing an option."""
    if question.free_text:
        return ["or type your own words"]
    return ["or type why not"] if NO in question.options else []


def _option(question: Question, typed: str) -> str | None:
    numbered = {str(number): option for number, option in enumerate(question.options, 1)}
    named = {option.lower(): option for option in question.options}
    started = [option for option in question.options if option.lower().startswith(typed.lower())]
    return named.get(typed.lower()) or numbered.get(typed) or (started[0] if len(started) == 1 else None)
