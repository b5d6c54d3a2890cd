import os

import pytest

from mkm_models.child import Worker
from mkm_models.study import runner


class Lasting(Worker):
    def close(self):
        """It outlives each study, since starting one takes seconds."""


@pytest.fixture(scope="session")
def lasting_worker():
    worker = Lasting()
    yield worker
    Worker.close(worker)


@pytest.fixture
def one_worker(lasting_worker, monkeypatch, tmp_path):
    """Every study of the test runs in one shared worker process, and in an empty folder."""
    lasting_worker.call(os.chdir, tmp_path.parent)  # which no test deletes
    monkeypatch.setattr(runner, "Worker", lambda: lasting_worker)
    monkeypatch.chdir(tmp_path)
