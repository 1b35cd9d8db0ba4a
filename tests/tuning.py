"""A plugin that keeps the cost of a worker low. It is loaded before conftest.py, whose imports it covers too."""

import gc

# Imports leave little garbage, and each search for it would walk through all that they have made.
gc.disable()


def pytest_collection_finish():
    from tests.building_once import keep_the_command_line

    keep_the_command_line()
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
