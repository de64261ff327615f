"""Piped input is sent when asked for, and never dropped in silence."""


def test_attach_sends_it(project):
    done = project.cli("run", "Explain.", "--attach", "-", stdin=b"ERROR heron\n")
    assert "ERROR heron" in project.model.told and "piped" not in done.stderr


def test_otherwise_the_user_is_told(project):
    assert "--attach -" in project.cli("run", "Explain.", stdin=b"ERROR heron\n").stderr
    assert "heron" not in project.model.told
