"""The `[guests.NAME]` tables, which say how to start another agent for `--model acp/NAME`."""

from lsp_agent.settings.kinds import Amount, Table


class GuestSettings(Table, frozen=True, kw_only=True):
    """One guest's table. A guest that we know needs none."""

    command: tuple[str, ...] = ()  # starts it, speaking the Agent Client Protocol on its standard streams
    env: dict[str, str] = {}
    stall_seconds: Amount = 600
