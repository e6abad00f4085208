import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder, and an empty state folder outside it."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "here"
