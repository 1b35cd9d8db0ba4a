import random
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from recallwright.audit.text_match import Drift, compare_text

ARTICLE = """---
title: Refunds in 2024
tags: [billing]
---
# Refunds for **Pro** plans

Enterprise plans are refunded within 60 days, as the [terms of sale](https://example.com/terms/v2) say.
Starter plans get _30 days_ & pay a fee of $1.50. ![A receipt](img/receipt-3.png)

## Step 2: ask for it

1. Open <kbd>Billing</kbd> and choose the invoice.
2. Press **Refund**. The balance may fall to -5 credits.

| Plan | Fee |
| --- | --- |
| Team | 4% |

```sh
refund --limit 250
```

返金は14日以内です。
"""
BODY = ARTICLE.split("---\n", 2)[2]
HTML = MarkdownIt().enable("table").render(BODY)
PLAIN = re.sub(r"<[^>]+>", "", HTML).replace("&amp;", "&")
PAGE = f"<html><head><style>p {{top: 1px}}</style></head><nav>Plan 9</nav>{HTML}<footer>© 2020</footer></html>"


def windows(text, size, overlap=0):
    return [text[start : start + size] for start in range(0, len(text), size - overlap)]


def paragraphs(text):
    return [each for each in text.split("\n\n") if each.strip()]


def under_headings(text):
    return [each for each in paragraphs(text) if not each.startswith("#")]


INDEXERS = {
    "paragraphs": paragraphs(ARTICLE),
    "windows that cut words": windows(ARTICLE, 70),
    "overlapping windows": windows(ARTICLE, 90, 30),
    "white space collapsed": windows(" ".join(ARTICLE.split()), 110, 20),
    "rendered as text": windows(PLAIN, 120, 20),
    "rendered, in lower case": PLAIN.lower().split(". "),
    "headings dropped": under_headings(BODY),
    "title on a line": [f"Refunds in 2024\n{each}" for each in under_headings(BODY)],
    "breadcrumb": [f"Help > Refunds for Pro plans > Step 2: ask for it\n\n{each}" for each in under_headings(BODY)],
    "inline title": [f"passage: Refunds for Pro plans. {each}" for each in under_headings(BODY)],
}
FIGURES = [
    ("60 days", "90 days"),
    ("60 days", "160 days"),
    ("60 days", "6 days"),
    ("$1.50", "$150"),
    ("$1.50", "€1.50"),
    ("-5 credits", "5 credits"),
    ("4%", "4.5%"),
    ("4%", "4"),
    ("limit 250", "limit 2500"),
    ("14日", "7日"),
]


def has_drifted(text, chunks):
    return compare_text(text, chunks) != Drift()


@pytest.mark.parametrize("indexer", INDEXERS)
def test_an_unchanged_document_is_fresh_however_it_was_cut(indexer):
    assert compare_text(ARTICLE, INDEXERS[indexer][::-1]) == Drift()


@pytest.mark.parametrize("indexer", INDEXERS)
def test_every_edit_of_a_figure_or_a_word_shows(indexer):
    edits = [*FIGURES, ("are refunded", "are not refunded"), ("Starter plans get", "Starters get")]
    assert [edit for edit in edits if not has_drifted(ARTICLE.replace(*edit), INDEXERS[indexer])] == []


def test_a_document_saved_on_windows_is_the_same_document():
    assert not has_drifted("\ufeff" + ARTICLE.replace("\n", "\r\n"), INDEXERS["headings dropped"])


def test_any_changed_digit_shows_wherever_the_chunks_were_cut():
    chance = random.Random(3)
    for _ in range(300):
        words = [
            chance.choice(["fee", "days", "of", "the plan.", str(chance.randint(0, 999)), "\n"]) for _ in range(60)
        ]
        text = " ".join(["Pay", *words, "41"])
        chunks = [" ".join(each.split()) for each in windows(text, chance.randint(40, 90), chance.randint(0, 20))]
        at = chance.choice([digit.start() for digit in re.finditer(r"\d", text)])
        assert not has_drifted(text, chunks)
        assert has_drifted(
            text[:at] + chance.choice([str((int(text[at]) + 1) % 10), f"{text[at]}1"]) + text[at + 1 :], chunks
        )


@pytest.mark.parametrize("chunks", [windows(PLAIN, 120, 20), under_headings(BODY)[1:3] + PLAIN.splitlines()])
def test_a_web_page_is_compared_without_its_tags_and_surroundings(chunks):
    assert not has_drifted(PAGE, chunks)
    assert has_drifted(PAGE.replace("60 days", "90 days"), chunks)


def test_a_figure_in_a_title_that_the_indexer_added_shows():
    assert has_drifted(ARTICLE.replace("in 2024", "in 2025"), INDEXERS["title on a line"])
    assert has_drifted(ARTICLE.replace("Step 2", "Step 3"), INDEXERS["breadcrumb"])


def test_a_first_line_that_was_edited_does_not_pass_for_a_title():
    assert has_drifted("Refunds are not allowed\nAsk us why.", ["Refunds are allowed\nAsk us why."])
    assert has_drifted("- Cards are accepted", ["- Cheques are accepted\n- Cards are accepted"])
    assert has_drifted("Price: 7\n\nWait 5 days.", ["Price: 5", "Wait 5 days."])
    assert has_drifted("# Returns\nAsk us why.", ["# Refunds\nAsk us why."])


@pytest.mark.parametrize(
    ("added", "is_missed"),
    [
        ("\n\nCustomers in the European Union may also withdraw without giving a reason.", True),
        ("\n\nFee: 5%.", True),
        (" Not abroad.", True),
        ("\n\nWas this helpful?", False),
        ("\n\n<!-- Reviewed in 2024 by the billing team, who check every article yearly. -->", False),
    ],
)
def test_which_additions_count_as_a_part_in_no_chunk(added, is_missed):
    assert bool(compare_text("Plans are refunded." + added, ["Plans are refunded."]).missing) is is_missed


@pytest.fixture
def unhashed(site):
    for chunk in site.chunks:
        del chunk["sourceHash"]
    return site


def test_without_hashes_the_audit_quotes_what_has_changed(unhashed):
    assert unhashed.audit().checks["stale"] == ("pass", 6)
    unhashed.source[0]["text"] = unhashed.source[0]["text"].replace("60", "90")
    unhashed.source[2]["text"] += " Then restart."
    finding = unhashed.audit().failed["stale"]
    assert finding["message"].startswith("1 stale chunk and 1 document with a part in no chunk")
    assert finding["details"] == [
        "refunds: the index still says ‹Enterprise plans are refunded within 60 days.›",
        "7: no chunk has ‹Then restart.›",
    ]


def test_text_that_is_dropped_on_purpose_can_be_named(unhashed):
    unhashed.source[0]["text"] += "\nLast updated 2024-05-01"
    assert unhashed.audit().status == 1
    assert unhashed.audit({"skippedText": ["^Last updated .*"]}).status == 0


def test_a_title_that_the_source_keeps_apart_may_lead_each_chunk(unhashed):
    unhashed.source[0]["title"] = "Refunds 2024"
    unhashed.chunks[0]["text"] = "Refunds 2024: " + unhashed.chunks[0]["text"]
    assert unhashed.audit().status == 0


def test_chunks_with_a_hash_leave_no_gap_beside_those_without(site):
    del site.chunks[0]["sourceHash"]
    assert site.audit().checks["stale"] == ("pass", 6)


def test_an_audit_with_a_document_that_it_could_not_compare_does_not_pass(unhashed):
    unhashed.save_folder()
    Path("docs/7.md").rename("docs/7.pdf")
    done = unhashed.audit({"source": {"path": "docs"}})
    assert (done.status, done.checks["stale"]) == (2, ("partly unverified", 4))
    assert "cannot be compared: 7.pdf" in " ".join(done.output.split())


def test_an_audit_that_compared_nothing_passes_only_where_the_config_says_so(unhashed):
    unhashed.source = [{"id": each["id"]} for each in unhashed.source]
    assert unhashed.audit().status == 2
    assert unhashed.audit({"compareText": False}).status == 0


def test_a_model_that_the_audit_is_to_expect_must_be_in_the_index(site):
    site.chunks = [chunk | {"embeddingModel": None} for chunk in site.chunks]
    assert (site.audit().status, site.audit({"embeddingModel": "mini"}).status) == (0, 2)


MKDOCS = """# Cabins { #top }

[TOC]

!!! warning inline "Portholes"

    Portholes stay locked :material-lock: in a storm. See the [rules]
    [sea] or [book now](book.md){ .md-button }.

???+ note

    Go by 9.

  [sea]: https://example.org/rules
*[ETA]: Estimated time of arrival, in 24 hours
"""
MKDOCS_CHUNKS = [
    "Cabins¶\nPortholes\nPortholes stay locked in a storm. See the rules or book now.",
    "Note\nGo by 9.",
]


def test_a_page_that_mkdocs_rendered_is_fresh_until_it_is_edited():
    assert compare_text(MKDOCS, MKDOCS_CHUNKS) == Drift()
    assert compare_text(MKDOCS.replace("locked", "open"), MKDOCS_CHUNKS).stale == MKDOCS_CHUNKS[:1]


NOTED = """Bags of 23 kg go free[^weight], as since 2024.[^bike]

[^bike]: Tandems cost
9 euros.
[^weight]: A kilo more costs 2 euros.

    Ask on deck 5.

```yaml title="fees.yaml" linenums="10"
bags: 41
bike: 9
```

```sh
pay 12
print
```
"""
BIKE, WEIGHT = "Tandems cost 9 euros. ↩", "A kilo more costs 2 euros.\nAsk on deck 5. ↩"
BY_DEFINITION = "Bags of 23 kg go free2, as since 2024.1\n{}\n" + f"{BIKE}\n{WEIGHT}"
BY_MARK = "Bags of 23 kg go free 1 , as since 2024. 2\n{}\n" + f"{WEIGHT}\n{BIKE}"
CODE = {
    "no numbers": "fees.yaml\nbags: 41\nbike: 9\npay 12\nprint",
    "a column where asked for": "fees.yaml10\n11bags: 41\nbike: 9\npay 12\nprint",
    "in every line": "fees.yaml10bags: 41\n11bike: 9\n1pay 12\n2print",
}


@pytest.mark.parametrize("page", [BY_DEFINITION, BY_MARK], ids=["by definition", "by mark"])
@pytest.mark.parametrize("code", CODE)
def test_numbered_footnotes_and_lines_are_fresh_until_a_figure_is_edited(page, code):
    chunks = [page.format(CODE[code])]
    edits = [
        ("23 kg", "2 kg"),
        ("2024", "2025"),
        ("9 euros", "19 euros"),
        ("deck 5", "deck 52"),
        ("bags: 41", "bags: 4"),
    ]
    assert compare_text(NOTED, chunks) == Drift()
    assert [edit for edit in edits if not has_drifted(NOTED.replace(*edit), chunks)] == []


def test_a_line_number_does_not_stand_in_for_a_deleted_digit():
    assert has_drifted("```\npay 1\nprint\n```", ["pay 12\nprint"])
