"""The server's long-lived components, which its handlers share."""

import msgspec

from lsp_agent.server.buffers.documents import Documents
from lsp_agent.server.buffers.editor_undo import EditorUndo
from lsp_agent.server.buffers.edits import BufferEditor
from lsp_agent.server.client import Client
from lsp_agent.server.folders import Folders
from lsp_agent.server.review.presenter import Presenter
from lsp_agent.server.review.previews import Previews
from lsp_agent.server.tasks.questions import Questions
from lsp_agent.server.tasks.tasks import EditorTasks
from lsp_agent.server.unfinished import UnfinishedChanges


class Components(msgspec.Struct, frozen=True):
    """Holds one of each of the server's components, for the handlers."""

    client: Client
    documents: Documents
    editor: BufferEditor
    editor_undo: EditorUndo
    folders: Folders
    presenter: Presenter
    previews: Previews
    questions: Questions
    tasks: EditorTasks
    unfinished: UnfinishedChanges
