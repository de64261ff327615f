"""Gives the model back what a compaction took from it but it must not lose, such as its skills and its todo list."""

from lsp_agent.conversation.history import History, characters_for


def reminder_of_pinned(history: History, budget: int) -> str:
    """Returns the pinned texts that no message holds any more, in about `budget` tokens. The shortest come first."""
    lost = [pin for pin in history.pinned.values() if not any(pin.text in each.text for each in history.messages)]
    room, parts = characters_for(budget), []
    for pin in sorted(lost, key=lambda pin: len(pin.text)):
        if len(pin.text) <= room:
            parts.append(f"{pin.title}:\n{pin.text}")
            room -= len(pin.text)
        else:
            parts.append(f"{pin.title} is too long to repeat. {pin.remedy}")
    return "\n\n".join(["This still holds from before the context was compacted.", *parts]) if parts else ""
