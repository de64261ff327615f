"""The models that a session has opened, each with its one connection."""

import asyncio

from lsp_agent.agent.events import Frontend
from lsp_agent.agent.questions import Question
from lsp_agent.models.local.defaults import OFFER
from lsp_agent.models.messages import Model
from lsp_agent.models.providers import MODEL_SETTINGS, NoModel, for_model, open_model
from lsp_agent.models.stored_keys import stored_keys_stamp
from lsp_agent.settings.schema import Settings


class ModelPool:
    """Opens each model once for its settings, and closes them all."""

    def __init__(self) -> None:
        self._models: dict[str, Model] = {}
        self._opening = asyncio.Lock()
        self._chose_local = False

    async def get(self, settings: Settings, frontend: Frontend, name: str | None) -> Model:
        """Returns the model `name`, or the configured one.

        Where there is none, the user is offered the embedded one.
        """
        async with self._opening:
            name = name or ("local" if self._chose_local and not settings.model else None)
            try:
                chosen = for_model(settings, name) if name and name != settings.model else settings
                return await self._open(chosen, frontend)
            except NoModel:
                question = Question(OFFER)
                if not (await frontend.ask(question)).agrees:
                    raise
                self._chose_local = True
                return await self._open(for_model(settings, "local"), frontend)

    async def close(self) -> None:
        """Closes every model that was opened."""
        await asyncio.gather(*(model.close() for model in self._models.values()))

    async def _open(self, settings: Settings, frontend: Frontend) -> Model:
        key = repr([getattr(settings, field) for field in MODEL_SETTINGS])
        if settings.model != "local":  # which takes no key, and long to load
            key += stored_keys_stamp()
        if key not in self._models:
            self._models[key] = await open_model(settings, frontend.emit)
        return self._models[key]
