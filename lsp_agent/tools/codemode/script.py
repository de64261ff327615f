"""One script's run. Its clock runs only while the VM does, and stops while it waits for an answer."""

import asyncio
import time

from lsp_agent.errors import Refusal, explain
from lsp_agent.tools.codemode.machines import Machine
from lsp_agent.tools.codemode.protocol import Ask, Done, Failed, Idle, Print
from lsp_agent.tools.codemode.services import Services

_MOST_PRINTS, _MOST_PRINTED = 10_000, 1_000_000
_MOST_CALLS, _MOST_AT_ONCE, _MOST_ASKED = 1000, 16, 64_000_000
_UNAWAITED = (
    "[The script returned before its calls did, so an error after them would go unseen, and `state` is as it was. "
    "Await each call and async function, as in `await main()`.]"
)


class Script:
    """Runs one script: answers its calls, gathers what it prints, and holds it to its limits."""

    def __init__(self, services: Services, seconds: float) -> None:
        self.printed: list[str] = []
        self._services, self._seconds, self._left = services, seconds, seconds
        self._characters = self._calls = self._asked = 0
        self._running: set[asyncio.Task[dict[str, object]]] = set()
        self._slots = asyncio.Semaphore(_MOST_AT_ONCE)
        self._outcome: Done | Failed | None = None

    async def run(self, machine: Machine, code: str, state: str) -> Done | Failed:
        """Runs the code until it and its calls have ended. Raises `Refusal` where the VM must be killed."""
        await self._step(machine, {"code": code, "state": state, "names": self._services.names})
        unawaited = False
        while self._running and not isinstance(self._outcome, Failed):
            unawaited = self._outcome is not None
            finished, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
            self._running.remove(task := finished.pop())
            if self._outcome and "error" in task.result():
                self._print(f"[A call that was not awaited failed: {task.result()['error']}]")
            await self._step(machine, task.result())
        if unawaited:
            self.printed.append(_UNAWAITED)
            return Done(state)
        return self._outcome or Failed("The script waits for a promise that nothing will settle.")

    async def finish(self) -> None:
        """Lets the calls that have begun end, so that each is journalled, and begins no more."""
        self._outcome = Failed("")
        await asyncio.gather(*self._running)

    async def cancel(self) -> None:
        """Cancels the calls that still run."""
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    async def _step(self, machine: Machine, message: dict[str, object]) -> None:
        started = time.monotonic()
        machine.send(message)
        try:
            async with asyncio.timeout(self._left):
                while not isinstance(said := await machine.receive(), Idle):
                    match said:
                        case Print():
                            self._print(said.text)
                        case Ask():
                            self._begin(said)
                        case Failed(fatal=True):
                            raise Refusal(said.error)
                        case _:
                            self._outcome = said
            self._left -= time.monotonic() - started
            if self._left < 0:
                raise TimeoutError
        except TimeoutError:
            raise Refusal(f"The script computed for over {self._seconds:g} s. Do less, or raise `seconds`.") from None

    def _print(self, text: str) -> None:
        self.printed.append(text[: _MOST_PRINTED - self._characters])
        self._characters += len(text)
        if len(self.printed) > _MOST_PRINTS or self._characters > _MOST_PRINTED:
            raise Refusal(
                f"The script printed over {_MOST_PRINTS:,} times or {_MOST_PRINTED:,} characters. Print less."
            )

    def _begin(self, ask: Ask) -> None:
        self._calls, self._asked = self._calls + 1, self._asked + len(str(ask.body))
        if self._calls > _MOST_CALLS or self._asked > _MOST_ASKED:
            limits = f"{_MOST_CALLS:,} calls, or {_MOST_ASKED:,} characters of arguments"
            raise Refusal(f"The script went over {limits}. Split the work.")
        self._running.add(asyncio.create_task(self._answer(ask)))

    async def _answer(self, ask: Ask) -> dict[str, object]:
        async with self._slots:
            if isinstance(self._outcome, Failed):
                return {}
            try:
                return {"id": ask.id, "value": await self._services.answer(ask.verb, ask.body)}
            except Exception as error:
                return {"id": ask.id, "error": explain(error)}
