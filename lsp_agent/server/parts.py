"""The server's long-lived parts, which its handlers share."""

from dataclasses import dataclass

from lsp_agent.server.client import Client
from lsp_agent.server.documents import Documents
from lsp_agent.server.editor_undo import EditorUndo
from lsp_agent.server.edits import BufferEditor
from lsp_agent.server.folders import Folders
from lsp_agent.server.previews import Previews
from lsp_agent.server.questions import Questions
from lsp_agent.server.review import Presenter
from lsp_agent.server.tasks import Tasks
from lsp_agent.server.unfinished import UnfinishedChanges


@dataclass(frozen=True)
class Parts:
    client: Client
    documents: Documents
    editor: BufferEditor
    editor_undo: EditorUndo
    folders: Folders
    presenter: Presenter
    previews: Previews
    questions: Questions
    tasks: Tasks
    unfinished: UnfinishedChanges
