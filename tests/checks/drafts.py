"""Has a real checker judge drafts."""

import asyncio

import msgspec

from lsp_agent.checks.checker import Checker
from lsp_agent.settings.schema import Settings
from lsp_agent.workspace.view import Stage
from lsp_agent.workspace.workspace import Workspace


def scenario(project, steps, *, trusted=True, others=(), **settings):
    """Runs `steps(check, checker)`. `check` takes a draft as names and texts, and sums up its verdict."""

    async def main():
        workspace = Workspace(project.root, others, trusted=trusted)
        checker = Checker(workspace, msgspec.convert({"check_timeout": 300, **settings}, Settings))

        async def check(texts):
            stage = Stage(workspace, {})
            for name, text in texts.items():
                path = workspace.resolve(name)
                stage.delete(path) if text is None else stage.write(path, text)
            check.verdict = verdict = await checker.check(stage)
            print(repr(verdict))
            return " ".join([verdict.state, *sorted({problem.path for problem in verdict.added})])

        try:
            return await steps(check, checker)
        finally:
            await checker.close()

    return asyncio.run(main())


def judged(project, *drafts, **options):
    async def steps(check, checker):
        return [await check(draft) for draft in drafts]

    return scenario(project, steps, **options)
