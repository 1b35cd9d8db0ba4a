"""What the process that tests/processes.py copies does beforehand, so that no copy has to."""

import gc
from importlib import import_module

MODULES = [
    "execnet",
    "httpcore",
    "jsonschema",
    "langsmith.pytest_plugin",
    "numpy.ma",
    "numpy.random",
    "pdb",
    "playwright.sync_api",
    "pytest",
    "slugify",
    "unittest",
    "recallwright.askers.api",
    "recallwright.askers.browser.pool",
    "recallwright.contract.check",
    "recallwright.demo.server",
    "recallwright.engine.services",
    "recallwright.plugin.collection",
    "recallwright.plugin.launch",
    "recallwright.plugin.worker",
    "recallwright.runs.publish",
    "tests.processes",
]

gc.disable()
for name in MODULES:
    import_module(name)
once = import_module("tests.building_once")
once.keep_the_command_line()
once.build_the_models()
once.read_the_certificates()
# pytest collects garbage several times as it ends, which would otherwise walk, and so copy, all that is preloaded.
gc.freeze()
gc.set_threshold(50_000)
gc.enable()
