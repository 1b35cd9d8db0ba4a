"""A plugin that keeps the cost of the tests low. It is loaded before conftest.py, whose imports it covers too."""

import gc

import pytest

# Imports leave little garbage, and each search for it would walk through all that they have made.
gc.disable()


def pytest_collection_finish():
    from tests.building_once import keep_the_command_line

    keep_the_command_line()
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


@pytest.fixture
def rough_intervals(monkeypatch):
    """For tests of verdicts, in which the interval of a change has no say."""
    monkeypatch.setattr("recallwright.gate.statistics._RESAMPLES", 100)
