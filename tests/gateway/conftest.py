import pytest

from tests.gateway.model_api import model_api


@pytest.fixture
def upstream():
    with model_api() as server:
        yield server
