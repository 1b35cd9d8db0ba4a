from pathlib import Path

import pytest
from playwright.sync_api import expect

from recallwright.core.hits import Hit, Retrieval
from recallwright.core.labels import Target
from recallwright.gate.findings import Finding
from recallwright.gate.judge import failed_to_ask
from recallwright.gate.result import Evidence, Rate
from recallwright.reports.html import page as page_module
from recallwright.reports.html.overview import recall_curve
from recallwright.runs.compare import compare_files
from recallwright.runs.publish import publish

AXE = Path(__file__).parents[2] / ".tools/npm/node_modules/axe-core/axe.min.js"
# Every rule runs. axe is only spared describing the elements that pass.
AXE_OPTIONS = {"preload": False, "resultTypes": ["violations"]}


@pytest.fixture(scope="module")
def tab(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def page(tab):
    """One tab serves every test, since opening one costs more than a report does. It is left as it was found."""
    size = tab.viewport_size
    yield tab
    if tab.url.startswith("file:"):
        tab.evaluate("localStorage.clear()")
    tab.set_viewport_size(size)
    tab.emulate_media(color_scheme="light")
    tab.mouse.move(0, 0)


@pytest.fixture
def show(page, tmp_path):
    """Opens a run's report from disk. Any error in the page, or any request beyond the file, fails the test."""
    trouble, url = [], (tmp_path / "out" / "report.html").as_uri()
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "console": lambda message: trouble.append(message.text),
        "request": lambda request: request.url == url or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_report(run, fragment=""):
        publish(run, tmp_path / "out")
        page.goto(url + fragment)

    yield open_report
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert trouble == []


def ids(page):
    return page.locator(".opener")


def with_evidence(run, **evidence):
    queries = (each.model_copy(update={"evidence": Evidence(**evidence)}) for each in run.queries)
    return run.model_copy(update={"queries": tuple(queries)})


def test_a_red_run_opens_on_its_reasons_and_its_worst_query(page, show, runs):
    show(runs.red())
    expect(page.get_by_role("heading", level=1)).to_have_text("FAIL Recall gate")
    expect(page.get_by_label("Verdict")).to_contain_text("mean recall fell by 5.77 points")
    expect(page.get_by_role("img", name="Recall at 5 is 0.904, and was 0.962")).to_be_visible()
    expect(page.locator(".slices .failed")).to_contain_text("tag:billing")
    expect(page.get_by_role("button", expanded=True)).to_have_text("easy-0")


def test_old_and_new_rankings_stand_side_by_side_with_gold_marked(page, show, runs):
    show(runs.red(), "#enterprise-refund")
    old, new = page.get_by_role("region", name="Baseline"), page.get_by_role("region", name="This run")
    expect(old.locator("[data-mark=gold] .rank")).to_have_text(["1", "2"])
    expect(new.locator("[data-mark=gold] .rank")).to_have_text(["1", "8"])
    expect(new.locator("[data-mark=gold]").last).to_contain_text("↓7")
    expect(new).to_contain_text("Text of policy-refund-ent.")
    expect(page.locator(".detail")).to_contain_text("policy-refund-ent rank 1 → rank 8")
    assert old.bounding_box()["y"] == new.bounding_box()["y"]


def test_queries_are_found_by_search_status_and_slice(page, show, runs):
    show(runs.red())
    page.get_by_role("searchbox").fill("RARE-doc")
    expect(ids(page)).to_have_text(["hard"])
    page.get_by_role("searchbox").fill("nowhere")
    expect(page.get_by_role("status")).to_have_text("No query matches.")
    page.get_by_role("button", name="tag:setup").click()
    expect(ids(page)).to_have_count(5)
    page.get_by_label("Slice", exact=True).select_option("")
    page.get_by_role("button", name="fail 2").click()
    expect(ids(page)).to_have_text(["easy-0", "enterprise-refund"])


def test_the_first_screen_has_the_cause_the_next_command_and_links_to_the_lost_queries(page, show, runs):
    show(runs.explained())
    for text in ("mean recall fell", "re-chunking", "recallwright audit", "recallwright run --query easy-0"):
        expect(page.get_by_label("Verdict").get_by_text(text)).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="enterprise-refund").click()
    expect(page.get_by_role("button", expanded=True)).to_have_text("enterprise-refund")
    expect(page.locator(".problem")).to_be_in_viewport()


def chunks(*names):
    """Makes hits of which those marked with a * have the quote."""
    hits = (Hit(name.rstrip("*"), name[0], "the quote" if "*" in name else "other words") for name in names)
    return Retrieval(hits=tuple(hits))


@pytest.mark.parametrize(
    ("new", "arrow", "sign", "side"),
    [
        (chunks("b1", "a2*", "c1", "d1", "e1"), "↑3", "+", "This run"),
        (chunks("a1", "b1", "c1", "d1", "e1", "f1", "a9*"), "↓2", "-", "This run"),
        (chunks("a1", "b1", "c1", "d1", "e1"), "↓ lost", "-", "Baseline"),
    ],
)
def test_an_arrow_follows_the_label_and_not_its_document(page, show, runs, new, arrow, sign, side):
    query = runs.query("q", Target(document="a", quote="the quote"))
    show(runs.changed(query, chunks("a1", "b1", "c1", "d1", "a2*"), new), "#q")
    for place in (page.locator(".label"), page.get_by_role("region", name=side).locator("[data-mark=gold]")):
        expect(place.locator(".move")).to_have_text(arrow)
        expect(place.locator(".move")).to_have_attribute("data-sign", sign)


def test_the_address_keeps_the_whole_view_through_reload_and_back(page, show, runs):
    show(runs.green())
    for _ in ("open", "close"):
        page.get_by_role("button", name="easy-3").click()
    assert "easy-3" not in page.url
    page.get_by_role("searchbox").press_sequentially("easy-2")
    page.get_by_label("Slice", exact=True).select_option("tag:setup")
    for _ in ("ascending", "descending"):
        page.get_by_role("button", name="Query", exact=True).click()
    page.get_by_role("button", name="easy-21").click()
    page.reload()
    expect(ids(page)).to_have_text(["easy-23", "easy-22", "easy-21", "easy-20"])
    expect(page.get_by_role("button", expanded=True)).to_have_text("easy-21")
    for _ in ("open", "descending", "ascending", "slice"):
        page.go_back()
    expect(ids(page)).to_have_text(["easy-2", "easy-20", "easy-21", "easy-22", "easy-23"])
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")
    expect(ids(page)).to_have_count(27)


def test_a_link_to_a_lost_query_reaches_a_row_that_is_not_drawn_yet(page, show, runs):
    errors = [failed_to_ask(runs.query(f"down-{number}", "a"), "HTTP 500") for number in range(60)]
    old, new = runs.retrieval("x", "y", "a"), runs.retrieval("x", "y", "z")
    run = runs.changed(runs.query("lost", "a", floor=0), old, new)
    show(run.model_copy(update={"queries": (*errors, *run.queries)}))
    expect(ids(page).filter(has_text="lost")).to_have_count(0)
    page.get_by_role("link", name="lost", exact=True).click()
    expect(page.get_by_role("button", expanded=True)).to_have_text("lost")
    expect(page.locator(".problem")).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_role("link", name="lost", exact=True)).to_be_in_viewport()


@pytest.mark.parametrize("name", ["q40", "q90"])
def test_back_and_forward_return_to_the_same_place(page, show, runs, name):
    show(
        runs.judged(
            [(runs.query(f"q{number}", "a"), runs.retrieval("a" * bool(number) or "b")) for number in range(120)]
        )
    )
    row = page.get_by_role("button", name=name, exact=True)
    if name == "q90":
        page.get_by_role("button", name="Show more", exact=True).click()
    row.scroll_into_view_if_needed()
    place = row.bounding_box()["y"]
    row.click()
    for move, is_open in ((page.go_back, "false"), (page.go_forward, "true"), (page.reload, "true")):
        move()
        expect(row).to_have_attribute("aria-expanded", is_open)
        assert row.bounding_box()["y"] == pytest.approx(place, abs=2)


def test_any_id_can_be_linked_as_typed_or_encoded(page, show, runs):
    names = ["faq/refund:1", "50% a+b&c", "?x", "退款"]
    run = runs.judged([(runs.query(name, "a"), runs.retrieval("a")) for name in names])
    fragments = ["#faq/refund:1", "#50% a+b&c", "#%3Fx", "#退款", "#faq%2Frefund%3A1"]
    for fragment, name in zip(fragments, [*names, names[0]], strict=True):
        show(run, fragment)
        expect(page.get_by_role("button", expanded=True)).to_have_text(name)


def test_counts_follow_the_filter(page, show, runs):
    show(runs.red(), "#?search=easy&show=fail")
    expect(page.locator(".filter").filter(has_text="fail")).to_have_text("fail 1")
    expect(page.locator(".filter").first).to_have_text("all 24")
    expect(page.locator("option")).to_have_text(["All slices", "tag:billing (1)", "tag:setup (0)"])


def test_on_a_phone_nothing_is_cut_off_and_text_keeps_its_direction(page, show, runs):
    page.set_viewport_size({"width": 390, "height": 800})
    queries = [runs.query("arabic", "a", query="PayPal هل يمكنني الدفع"), runs.query("long", "a", query="why " * 900)]
    show(runs.judged([(query, runs.retrieval("b", "c")) for query in queries]))
    expect(page.locator(".clamped").first).to_have_css("direction", "rtl")
    assert page.locator(".clamped").last.bounding_box()["height"] < 80
    assert max(page.locator(".detail *").evaluate_all("all => all.map(e => e.getBoundingClientRect().right)")) <= 390


def test_a_comparison_names_its_runs_and_shows_the_old_text_and_the_moves(page, show, runs, tmp_path):
    for name, documents in (("old", "abc"), ("new", "cba")):
        publish(runs.judged([(runs.query("q", "a"), runs.retrieval(*documents))]), tmp_path / name)
    show(compare_files([tmp_path / "old", tmp_path / "new"], (), None, None), "#q")
    expect(page.get_by_label("Verdict")).to_contain_text(f"Old run{tmp_path / 'old'}")
    expect(page.get_by_role("region", name="Old run")).to_contain_text("Text of a.")
    expect(page.get_by_role("region", name="New run").locator(".move")).to_have_text(["↑2", "↓2"])
    expect(page.locator(".query")).to_contain_text("1 → 3")


def test_each_search_of_a_turn_is_shown_with_its_query(page, show, runs):
    first, second = runs.retrieval("b").hits, runs.retrieval("a").hits
    turn = Retrieval(hits=first + second, searches=(first, second), search_queries=("plans", "fees"), any_search=True)
    show(runs.judged([(runs.query("q", "a"), turn)]), "#q")
    expect(page.get_by_role("region", name='search 2 for "fees"').locator("[data-mark=gold]")).to_contain_text("a#0")


def test_a_query_that_is_judged_by_rates_shows_both(page, show, runs):
    run = runs.red()
    before = run.queries[0].before.model_copy(update={"rate": Rate(good=10, askings=10)})
    lost = run.queries[0].model_copy(update={"rate": Rate(good=3, askings=10), "before": before})
    show(run.model_copy(update={"queries": (lost,)}))
    expect(page.locator(".detail")).to_contain_text("3 of 10, and 10 of 10 in the baseline")


def test_a_failed_index_shows_no_passes_and_marks_its_floor_and_setting(page, show, runs):
    show(runs.failed_ann())
    expect(page.locator(".query > :first-child")).to_have_text(["incomplete"] * 2 + ["complete"] * 2)
    expect(page.locator("svg .floor")).to_have_text("floor 0.96")
    expect(page.locator("svg .name")).to_have_text(["16", "gated", "32", "64", "128"])
    expect(page.locator("svg .value")).to_have_text(["0.910", "0.962", "0.991", "0.998"])


def test_an_index_owes_only_the_k_nearest_at_each_k(runs):
    curve = recall_curve(runs.failed_ann())["now"]
    assert (curve[0], curve[1], curve[-1]) == (0.75, 0.875, 0.95)


def test_the_keyboard_is_enough(page, show, runs):
    show(runs.green())
    page.keyboard.type("/easy-2")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", expanded=True)).to_have_text("easy-20")
    page.keyboard.press("Space")
    expect(page.locator(".detail")).to_have_count(0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_and_a_phone_needs_no_sideways_scrolling(page, show, runs, scheme):
    weakened = Finding(level="warn", check="weakened", message="weakened", details=("a: floor lowered",))
    page.emulate_media(color_scheme=scheme)
    for run, width in [(runs.red(runs.signature, findings=[weakened]), 1280), (runs.red(), 380), (runs.ann(), 380)]:
        page.set_viewport_size({"width": width, "height": 800})
        show(run)
        page.evaluate(f"{AXE.read_text()}; null")
        violations = page.evaluate("async (options) => (await axe.run(options)).violations", AXE_OPTIONS)
        assert [(each["id"], [node["html"] for node in each["nodes"]]) for each in violations] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_theme_follows_the_system_until_it_is_switched(page, show, runs):
    page.emulate_media(color_scheme="dark")
    show(runs.audit())
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def test_hostile_text_stays_text(page, show, runs):
    show(runs.with_hostile_text())
    for place in (".opener", ".question", ".text", ".findings", ".callout", ".slices", "svg .name"):
        expect(page.locator(place).first).to_contain_text("</script><img src=x onerror=alert(1)>")
    expect(page.locator("img, a:not([href^='#'])")).to_have_count(0)


def test_the_screenshot_is_in_the_file_and_the_trace_is_linked(page, show, runs, tmp_path):
    evidence = tmp_path / "out" / "evidence"
    page.screenshot(path=evidence / "a.png")
    (evidence / "a #1.zip").touch()
    show(with_evidence(runs.red(), screenshot="evidence/a.png", trace="evidence/a #1.zip"))
    page.get_by_text("Screenshot", exact=True).click()
    expect(page.get_by_alt_text("The page after asking easy-0")).to_have_js_property("naturalWidth", 1280)
    expect(page.get_by_role("link", name="Download")).to_have_js_property("href", (evidence / "a #1.zip").as_uri())


def test_evidence_outside_the_results_folder_is_left_out(runs, tmp_path):
    (tmp_path / "private.png").write_text("private")
    publish(
        with_evidence(runs.red(), screenshot="../private.png", trace=str(tmp_path / "private.png")), tmp_path / "out"
    )
    text = (tmp_path / "out" / "report.html").read_text()
    assert "private" not in text and "base64," not in text


def test_runs_without_rankings_show_what_they_have(page, show, runs):
    show(runs.ann())
    expect(page.get_by_role("img", name="recall@10 against p50 ms").locator("circle")).to_have_count(4)
    show(runs.audit())
    expect(page.get_by_label("Verdict")).to_contain_text("faq#2")
    expect(page.get_by_role("row", name="chunks 12,000")).to_have_class("failed")
    expect(page.get_by_label("Verdict")).to_contain_text("Indexchunks.jsonl")
    show(runs.of([failed_to_ask(runs.query("a", "a"), "the app answered 500")]))
    expect(page.locator(".detail")).to_contain_text("the app answered 500")
    expect(page.locator(".card, .detail .chip")).to_have_count(0)


def test_of_thousands_of_queries_few_are_drawn_and_any_is_found(page, show, runs, monkeypatch):
    monkeypatch.setattr(page_module, "FULL_DETAIL_CHARS", 20_000)
    monkeypatch.setattr(page_module, "RANKINGS_CHARS", 200_000)
    run = runs.red()
    many = (run.queries[2].model_copy(update={"id": f"many-{number}"}) for number in range(2000))
    show(run.model_copy(update={"queries": (*many, *run.queries)}))
    expect(page.get_by_role("status")).to_have_text("50 of 2,027 shown, worst first")
    expect(page.locator(".detail")).to_contain_text("Text of refund-2019.")
    page.get_by_role("button", name="Show more", exact=True).click()
    expect(ids(page)).to_have_count(100)
    page.get_by_role("searchbox").fill("many-200")
    expect(page.locator(".detail [data-mark=gold]")).to_have_count(2)
    page.get_by_role("searchbox").fill("many-1999")
    expect(page.locator(".detail")).to_contain_text("found doc-1 rank 1")
    expect(page.locator(".detail")).to_contain_text("are in run.json")


def test_the_verdict_can_be_read_where_scripts_are_blocked(new_context, runs, tmp_path):
    publish(runs.red(), tmp_path)
    page = new_context(java_script_enabled=False).new_page()
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.get_by_text("mean recall fell").first).to_be_visible()


def test_the_curve_at_k_is_the_gates_own_comparison(runs):
    run = runs.red()
    curve, change = recall_curve(run), run.comparison.recall
    assert (curve["before"][4], curve["now"][4]) == pytest.approx((change.before, change.after), abs=1e-4)
