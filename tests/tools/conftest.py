import pytest

from mkm_models.clock import Clock
from mkm_models.tools import work


@pytest.fixture(autouse=True)
def a_slow_machine_gets_its_answers(monkeypatch):
    """Each tool has a time limit by default. One of 0 stays 0."""
    monkeypatch.setattr(work, "Clock", lambda seconds: Clock(100 * seconds))
