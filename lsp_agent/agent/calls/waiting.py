"""How a question that has to wait leaves the loop."""


class Waiting(BaseException):
    """Nobody can answer a question now, so the turn is suspended. No tool may take this for its own failure."""

    def __init__(self, call_id: str, question: str, about: str) -> None:
        self.call_id, self.question, self.about = call_id, question, about
