"""A chat line for a front end that has to name a conversation before its first turn."""

from lsp_agent.agent.events import Frontend, Result
from lsp_agent.agent.session.session import Session
from lsp_agent.service.requests.chat_line import ChatLine


class NamedChatLine(ChatLine, frozen=True):
    """Carries out a line in `conversation`, which is made first if there is none with that id."""

    async def run(self, session: Session, frontend: Frontend) -> Result:
        if self.conversation and not session.store.has(self.conversation):
            session.store.create(self.conversation).close()
        return await super().run(session, frontend)
