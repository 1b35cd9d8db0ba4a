"""Whole-process time of `recallwright run` beside what a team would write by hand: `python -m benchmarks.speed`."""

import argparse
import compileall
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil

import recallwright
from tests.stub.app import StubApp, config_for, gold_for, serving
from tests.stub.spans import exporting

HERE = Path(__file__).parent
RUN = [sys.executable, "-m", "recallwright", "run"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


@contextmanager
def project(queries, delay):
    app = StubApp()
    app.delay = lambda query: delay
    with serving(app), tempfile.TemporaryDirectory() as folder:
        Path(folder, "gold.json").write_text(json.dumps({"queries": gold_for(queries)}))
        yield app, Path(folder)


def configure(app, folder, **settings):
    (folder / "playwright.config.json").write_text(json.dumps(config_for(app, **settings)))


def timed(command, folder, **env):
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return time.perf_counter() - began


def hits_in(folder):
    queries = json.loads((folder / "recall-results/run.json").read_bytes())["queries"]
    return {query["id"]: [hit["id"] for hit in query["hits"]] for query in queries}


def side_by_side(options, case, theirs, ours):
    """Prints the median times of two functions. They take turns, so that a busy moment costs both."""
    times = [(theirs(), ours()) for _ in range(options.runs)]
    their_time, our_time = map(statistics.median, zip(*times, strict=True))
    ratio = f"{their_time / our_time:.2f}x faster" if our_time < their_time else f"{our_time / their_time:.2f}x slower"
    print(f"| {case} | {their_time:.2f} s | {our_time:.2f} s | {ratio} |", flush=True)


def tuned(options):
    """Compares with Playwright Test, which has 8 workers that each keep one warm page."""
    program = options.node_modules / ".bin" / "playwright"
    if not program.exists():
        sys.exit(f"{program} does not exist. Run `npm install @playwright/test` somewhere, and pass --node-modules.")
    print("| 300 ms backend | Tuned Playwright Test | Recallwright | Ratio |\n| --- | --: | --: | --: |")
    cases = {
        "Selectors": ({}, {}),
        "Page object": ({"pageObject": "page_object:StubChat"}, {}),
        "Reload per query": ({"newChat": None}, {"RELOAD": "1"}),
    }
    for case, (chat, env) in cases.items():
        with project(options.queries, 0.3) as (app, folder):
            shutil.copytree(HERE / "playwright_test", folder, dirs_exist_ok=True)
            (folder / "node_modules").symlink_to(options.node_modules.resolve())
            shutil.copy(HERE / "page_object.py", folder)
            configure(app, folder, chat=chat)
            rival = partial(timed, [program.absolute(), "test"], folder, BASE_URL=app.url, **env)
            side_by_side(options, case, rival, partial(timed, RUN, folder))
            if hits_in(folder) != dict(map(json.loads, (folder / "rival-hits.jsonl").read_text().splitlines())):
                sys.exit("The two did not capture the same hits.")


def single(options):
    print("| One query | Baseline | Recallwright | Ratio |\n| --- | --: | --: | --: |")
    with project(1, 0.3) as (app, folder):
        configure(app, folder)
        bare = partial(timed, [sys.executable, HERE / "bare_playwright.py", app.url], folder)
        side_by_side(options, "Against a bare Playwright script", bare, partial(timed, RUN, folder))
        (folder / "hits.jsonl").write_text(json.dumps({"id": "q000", "hits": hits_in(folder)["q000"]}))
        from_file = partial(timed, [*RUN, "--from", "hits.jsonl"], folder)
        side_by_side(
            options, "`run --from`, against `--help`", partial(timed, [*RUN[:-1], "--help"], folder), from_file
        )


def traces(options):
    print("| 300 ms backend | Hits from the network | Hits from traces | Ratio |\n| --- | --: | --: | --: |")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with project(options.queries, 0.3) as (app, folder):

        def from_network():
            configure(app, folder)
            return timed(RUN, folder)

        def from_traces():
            configure(
                app, folder, capture={"traces": {"listen": address}, "document": None, "text": None, "score": None}
            )
            with exporting(app, address):
                return timed(RUN, folder)

        side_by_side(options, f"{options.queries} queries", from_network, from_traces)


def textbook(options):
    print("| Case | Textbook | Recallwright | Ratio |\n| --- | --: | --: | --: |")
    for delay, ways in ((0.3, ("#new-chat", None)), (0.005, ("#new-chat",))):
        with project(options.queries, delay) as (app, folder):
            shutil.copy(HERE / "textbook_test.py", folder)
            slow = timed([*PYTEST, "textbook_test.py", "--base-url", app.url], folder)
            theirs = dict(map(json.loads, (folder / "textbook-hits.jsonl").read_text().splitlines()))
            for new_chat in ways:
                configure(app, folder, chat={"newChat": new_chat})
                quick = statistics.median(timed(RUN, folder) for _ in range(options.runs))
                if hits_in(folder) != theirs:
                    sys.exit("The two did not capture the same hits.")
                case = f"{delay * 1000:.0f} ms backend, {'New chat' if new_chat else 'reload per query'}"
                print(f"| {case} | {slow:.0f} s | {quick:.1f} s | {slow / quick:.1f}x |", flush=True)


def api(options):
    print("| 10,000 queries, 8 at once | Bare httpx loop | Recallwright | Ratio |\n| --- | --: | --: | --: |")
    with project(10_000, 0.005) as (app, folder):
        bare = partial(timed, [sys.executable, HERE / "bare_httpx.py", app.url, "8"], folder)
        for case, sample in (("`--via api`", {}), ("`--via api`, no sample through the page", {"sample": 0})):
            configure(app, folder, api={"url": "/api/retrieve", "body": {"query": "{{query}}"}, **sample})
            side_by_side(options, case, bare, partial(timed, [*RUN, "--via", "api"], folder))


def scale(options):
    """Memory is the proportional set size of the command, Playwright's driver and Chromium together."""
    print("| Queries, 300 ms backend | Time | Peak memory, first half | Second half |\n| --: | --: | --: | --: |")
    for queries in (1000, 3000):
        with project(queries, 0.3) as (app, folder):
            configure(app, folder)
            began, samples = time.perf_counter(), []
            process = psutil.Popen(RUN, cwd=folder, stdout=subprocess.DEVNULL)
            while process.poll() is None:
                with suppress(psutil.Error):
                    samples.append(sum(each.memory_full_info().pss for each in [process, *process.children(True)]))
                with suppress(psutil.TimeoutExpired):
                    process.wait(3)
            if len(hits_in(folder)) != queries:
                sys.exit("The run is incomplete.")
            first, second = (max(half) / 2**20 for half in (samples[: len(samples) // 2], samples[len(samples) // 2 :]))
            print(
                f"| {queries:,} | {time.perf_counter() - began:.0f} s | {first:,.0f} MB | {second:,.0f} MB |",
                flush=True,
            )


def idle(options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_unrelated.py").write_text("def test_unrelated():\n    assert 1 + 1 == 2\n")
        pairs = [(timed([*PYTEST, "-p", "no:recallwright"], folder), timed(PYTEST, folder)) for _ in range(30)]
    without, added = statistics.median(a for a, _ in pairs), statistics.median(b - a for a, b in pairs)
    print(f"An unrelated pytest run takes {without * 1000:.0f} ms; the idle plugin adds {added * 1000:.0f} ms.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tuned, textbook, single, traces, api, scale, idle)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--browser", default="chromium-headless-shell", help="The program that both sides drive.")
    parser.add_argument("--queries", type=int, default=300, help="For the parts that ask through the page.")
    parser.add_argument("--node-modules", type=Path, default="node_modules", help="Where @playwright/test is.")
    parser.add_argument("--runs", type=int, default=3, help="Our time is the median of this many.")
    arguments = parser.parse_args()
    os.environ["RECALLWRIGHT_BROWSER"] = shutil.which(arguments.browser) or sys.exit(f"No {arguments.browser}.")
    # pip compiles what it installs. uv does not, and neither compiles an editable install.
    for folder in (Path(recallwright.__file__).parent, sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)
    for name in arguments.parts:
        parts[name](arguments)
        print()
