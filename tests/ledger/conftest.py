import pytest

from tests.ledgers import skip_syncs, trust_stamps


@pytest.fixture(autouse=True)
def without_waiting(monkeypatch):
    skip_syncs(monkeypatch)
    trust_stamps(monkeypatch)
