"""How a question that has to wait leaves the loop."""


class Waiting(BaseException):
    """Suspends the turn, since nobody can answer a question now.

    It is no `Exception`, so that no tool takes it for its own failure.
    """

    def __init__(self, call_id: str, question: str, about: str) -> None:
        self.call_id, self.question, self.about = call_id, question, about
