from typing import Annotated

import msgspec

from lsp_agent.agent.calls.tool import Context, Effects, tool
from lsp_agent.agent.questions import Option as Choice
from lsp_agent.agent.questions import Question
from lsp_agent.errors import Refusal
from lsp_agent.text.markdown import literal

_SKIP = Choice("skip", "Skip")
_WEBHOOK_SECONDS = 600  # a person may be at the other end


class Option(msgspec.Struct):
    label: str
    description: str = ""


class Asked(msgspec.Struct, rename="camel"):
    question: str
    options: Annotated[list[Option | str], msgspec.Meta(max_length=8)] = []
    multi_select: bool = False


class Arguments(msgspec.Struct):
    questions: Annotated[list[Asked], msgspec.Meta(min_length=1, max_length=4)]


class _Reply(msgspec.Struct):
    answer: str | list[str]


@tool("AskUserQuestion", effects=lambda args: Effects(args.questions[0].question, alone=True))
async def ask_user_question(args: Arguments, context: Context) -> str:
    """Asks the user to choose, where you cannot find out and a wrong guess would waste the work. They may also
    answer in their own words."""
    answers = []
    for asked in args.questions:
        options = [Option(each) if isinstance(each, str) else each for each in asked.options]
        labels = tuple(dict.fromkeys(" ".join(option.label.split()) for option in options))
        detail = "\n".join(f"- **{literal(o.label)}**: {literal(o.description)}" for o in options if o.description)
        question = Question(
            asked.question,
            (*(Choice(str(number), label) for number, label in enumerate(labels, 1)), _SKIP),
            detail=detail,
            multiple=asked.multi_select,
            free_text=True,
        )
        if url := context.settings.ask_webhook:
            answer = await context.frontend.ask(question)
            if answer.kind == "nobody":
                answer = question.read(await _by_webhook(url, question, context.conversation.id))
        else:
            answer = await context.ask(question)
        if answer.kind == "nobody":
            return "Nobody is here to answer. Choose the most careful option, and say which you chose."
        answers.append(f"{asked.question}\n{'(no answer)' if answer == question.least else answer}")
    return "\n\n".join(answers)


async def _by_webhook(url: str, question: Question, conversation: str) -> str:
    from lsp_agent.models.http import httpx, new_client  # type: ignore[attr-defined]

    body = {"conversation": conversation, "question": question.text, "options": question.options[:-1]}
    try:
        async with new_client(url, _WEBHOOK_SECONDS) as client:
            response = await client.post(url, json={**body, "detail": question.detail, "multiple": question.multiple})
        if not response.is_success:
            raise Refusal(f"The user could not be asked: `ask_webhook` answered {response.status_code}.")
        answer = msgspec.json.decode(response.content, type=_Reply).answer
    except (httpx.HTTPError, msgspec.DecodeError) as error:  # its address may be a secret, so it is not quoted
        raise Refusal(
            f'The user could not be asked: `ask_webhook` gave no {{"answer": …}} ({type(error).__name__}).'
        ) from error
    return answer if isinstance(answer, str) else "\n".join(answer)
