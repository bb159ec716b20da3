from unittest.mock import Mock

import pytest

from recsql.lifecycle import rebuild
from recsql.operations import bulk_load


@pytest.fixture
def skip_model_build(monkeypatch):
    """Make `load` store its rows without the model rebuild, which takes most of its time.

    For tests that check only the stored rows. The models stay empty, so the test cannot use
    predictions, lists or the totals in the load's summary.
    """
    monkeypatch.setattr(bulk_load, "rebuild", Mock(wraps=rebuild, rebuild_models=Mock()))
