import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from recallwright.cli import history
from recallwright.core.errors import RecallwrightError
from recallwright.gate.contract_checks import check_field, check_vector
from recallwright.gate.judge import failed_to_ask
from recallwright.reports.history.drops import find_drops, fresh_drop
from recallwright.reports.history.line import Line, Means
from recallwright.reports.history.trend import trends_of
from recallwright.runs.file import write_run
from recallwright.runs.history import add_lines, line_of, read_history

START = datetime(2026, 1, 1, 3, tzinfo=UTC)


def line(day, recall=0.9, **more):
    means = Means(recall=recall, empty_rate=0, latency_p50_ms=40, latency_p95_ms=90)
    fields = {"commit": f"{day:08d}", "verdict": "pass", "gold_digest": "a", "queries": 100, "missed": (), **more}
    return Line(time=START + timedelta(days=day), metrics=means, **fields)


def noisy_recalls(seed, drop_at=60):
    """Gives 60 runs of 1,000 queries, of which 400 are found half of the time. The drop loses 30 steady ones."""
    chance = random.Random(seed)
    return [(600 - 30 * (run >= drop_at) + chance.getrandbits(400).bit_count()) / 1000 for run in range(60)]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "history.jsonl"


@pytest.fixture
def saved(tmp_path):
    def save(run, day=0, **changes):
        path = tmp_path / f"run-{day}.json"
        write_run(path, run.model_copy(update={"started_at": START + timedelta(days=day), **changes}))
        return path

    return save


def test_a_drop_of_three_points_in_noisy_runs_is_dated_to_within_two_runs():
    def is_dated(seed):
        planted = 10 + seed % 40
        drops = find_drops(noisy_recalls(seed, planted))
        return len(drops) == 1 and abs(drops[0].first_bad - planted) <= 2

    assert sum(map(is_dated, range(200))) >= 196


def test_an_unchanged_series_shows_no_drop():
    assert [seed for seed in range(200) if find_drops(noisy_recalls(seed))] == []


@pytest.mark.parametrize(
    ("recalls", "found"),
    [
        ([0.9] * 20, []),
        ([0.9] * 10 + [0.0, 0.0] + [0.9] * 10, []),
        ([0.9] * 20 + [0.5, 0.5], []),
        ([0.8] * 10 + [0.9] * 10, []),
        ([0.9] * 3 + [0.87] * 3, [(3, None)]),
        ([0.9] * 20 + [0.4] + [0.8] * 20, [(20, None)]),
        ([0.9] * 20 + [0.8] * 10 + [0.9] * 20, [(20, 30)]),
        ([0.9] * 20 + [0.85] * 20 + [0.8] * 20, [(20, None), (40, None)]),
        ([0.9] * 20 + [0.897] * 20 + [0.894] * 20, [(40, None)]),
    ],
    ids=["flat", "outage", "too early", "gain", "shortest", "half mended", "recovered", "twice", "slide"],
)
def test_only_a_drop_that_lasts_is_reported(recalls, found):
    assert [(drop.first_bad, drop.recovered) for drop in find_drops(recalls)] == found


@pytest.mark.parametrize(
    ("recalls", "headline", "first_bad"),
    [
        ([0.9] * 20 + [0.5, 0.5], "Recall fell in the latest 2 runs.", [20]),
        ([0.9] * 20 + [0.7, 0.2], "Recall fell in the latest 2 runs.", [20]),
        ([0.9, 0.9, 0.5], "Recall fell in the latest run.", [2]),
        ([0.9] * 20 + [0.5] * 3, "1 lasting drop in recall.", [20]),
        ([0.9] * 20 + [0.5, 0.9], "No lasting drop in recall.", []),
        (
            [0.9] * 9 + [0.8] * 9 + [0.1],
            "Recall fell in the latest run. Before that: 1 lasting drop in recall.",
            [9, 18],
        ),
    ],
)
def test_a_collapse_is_reported_before_it_has_lasted(recalls, headline, first_bad):
    [trend] = trends_of(line(day, recall) for day, recall in enumerate(recalls))
    assert (trend.headline, [drop.run for drop in trend.drops]) == (headline, first_bad)


def test_noise_is_seldom_taken_for_a_collapse():
    assert sum(bool(fresh_drop(noisy_recalls(seed))) for seed in range(500)) <= 2


def test_gold_sets_are_kept_apart_and_an_edited_one_goes_on(runs):
    def run_of(day, topic, numbers):
        queries = (runs.query(f"q{number}", "a", query=f"{topic} {number}?", frozen=None) for number in numbers)
        run = runs.judged([(query, runs.retrieval("a")) for query in queries])
        return line_of(run.model_copy(update={"started_at": START + timedelta(days=day)}))

    edited = [run_of(day, "billing", range(day, day + 50)) for day in (0, 2, 4)]
    other = [run_of(day, "legal", range(50)) for day in (1, 3)]
    trends = trends_of([*edited, *other])
    assert [list(trend.lines) for trend in trends] == [edited, other]
    assert trends[0].title != trends[1].title


def test_gold_sets_that_take_turns_are_kept_apart_without_a_sketch():
    trends = trends_of(line(day, 0.9 - 0.4 * (day % 2), gold_digest="ab"[day % 2]) for day in range(12))
    assert [{each.gold_digest for each in trend.lines} for trend in trends] == [{"b"}, {"a"}]


def test_a_line_has_the_figures_and_no_text(runs, saved, file):
    contract = (check_field("model", "small", "small"), check_vector("refunds", [1.0], [1.0], 0.9))
    history.add([saved(runs.red(), commit="abc", profile="staging", contract=contract)], file)
    written = json.loads(file.read_text())
    assert (written["commit"], written["profile"], written["time"]) == ("abc", "staging", "2026-01-01T03:00:00Z")
    assert written["contract"] == {"model": "small"}
    assert written["metrics"]["recall"] == pytest.approx(23.5 / 26, abs=1e-5)
    assert written["slices"]["tag:setup"] == 0.8
    assert written["missed"] == ["easy-0", "enterprise-refund", "hard"]
    assert "Text of" not in file.read_text() and "Question about" not in file.read_text()


def test_adding_a_run_twice_changes_nothing(runs, saved, file, capsys):
    first, second = saved(runs.green()), saved(runs.red(), 1)
    history.add([first, second, first], file)
    before = file.read_bytes()
    history.add([second], file)
    assert file.read_bytes() == before and before.count(b"\n") == 2
    assert capsys.readouterr().out.endswith("0 runs added, 1 already there.\n")


def test_a_run_without_means_of_the_whole_gold_set_is_left_out(runs):
    assert "not every query" in line_of(runs.of([failed_to_ask(runs.query("a", "a"), "down")]))
    assert "subset" in line_of(runs.green().model_copy(update={"scope": "subset"}))
    assert "only runs of" in line_of(runs.audit())


def test_lines_may_be_doubled_shuffled_or_from_a_later_version(file):
    add_lines(file, map(line, range(3)))
    first, second, third = file.read_text().splitlines()
    file.write_text("\r\n".join(["\ufeff" + third, "", first[:-1] + ',"later":1}', second, third]))
    add_lines(file, [line(3)])
    [trend] = trends_of(read_history(file))
    assert list(trend.lines) == [line(day) for day in range(4)]
    assert '"later":1' in file.read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD", "line 2.*merge conflict"),
        ('{"id": "q1"}', "line 2 is not a run"),
        ('{"formatVersion": 2}', "line 2.*Upgrade"),
        ('{"time": "2026-01-01T03:00:00", "metrics": {}}', "line 2: time.*timezone"),
    ],
)
def test_a_damaged_history_is_named_and_left_alone(file, text, message):
    add_lines(file, [line(0)])
    file.write_text(damaged := file.read_text() + text)
    with pytest.raises(RecallwrightError, match=message):
        add_lines(file, [line(1)])
    assert file.read_text() == damaged


def test_profiles_are_kept_apart():
    trends = trends_of([*map(line, range(10)), *(line(day, 0.5, profile="staging") for day in range(10, 20))])
    assert [(each.title, each.drops) for each in trends] == [("Recall gate", []), ("Recall gate, profile staging", [])]


def test_a_field_that_one_run_could_not_read_has_not_changed():
    contracts = [{"model": "a"}, {}, {"model": "a"}, {}, {"model": "b"}]
    [trend] = trends_of(line(day, contract=contract) for day, contract in enumerate(contracts))
    assert [each.run for each in trend.changes] == [4]


def test_flips_are_not_counted_across_a_change_of_the_gold_set():
    [trend] = trends_of(line(day, missed=("a",) * (day % 2), gold_digest=f"{day // 5}") for day in range(7))
    assert trend.flips.rows[0].cells == ("a", "5", "3", "found")


def test_the_trend_names_the_first_bad_run_and_what_changed_with_it(file, tmp_path, capsys):
    bad = {"contract": {"model": "large\n::error::x"}, "missed": ("refund",)}
    add_lines(file, [*(line(day, contract={"model": "small"}) for day in range(9))])
    add_lines(file, [line(day, 0.87, **bad) for day in range(9, 15)])
    history.show(file, tmp_path)
    text = capsys.readouterr().out
    assert "fell by 3 points, from 0.900 to 0.870. First bad run: 2026-01-10 03:00 UTC (commit 00000009)" in text
    assert r"model changed from small to large :\:error" in text
    assert "Began to miss: refund." in text
    assert "git log 00000008..00000009" in text


def test_a_year_of_runs_is_one_small_page(file, tmp_path, page, runs):
    chance, names = random.Random(0), [runs.hostile, *(f"query-{number}" for number in range(999))]
    for_day = {day: (*chance.sample(names[1:], 100), *names[: day % 2]) for day in range(365)}
    recalls = {day: chance.gauss(0.9 - 0.03 * (day >= 200), 0.005) for day in range(365)}
    add_lines(file, (line(day, recalls[day], missed=for_day[day], gold_digest=f"{day // 300}") for day in range(365)))
    history.show(file, tmp_path)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "history.html").as_uri())
    expect(page.get_by_text("First bad run: 2026-07-20").first).to_be_visible()
    expect(page.get_by_role("img")).to_have_count(3)
    expect(page.get_by_role("img").first.locator("circle")).to_have_count(365)
    expect(page.get_by_role("img").first.locator(".event.drop, .event.change")).to_have_count(2)
    expect(page.get_by_label("Queries that flip most").locator("td").first).to_contain_text("<img src=x")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert (tmp_path / "history.html").stat().st_size < 100_000
