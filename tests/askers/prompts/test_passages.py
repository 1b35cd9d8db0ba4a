"""Which passages of the source stand in a prompt, and whose they are."""

import html
import json
import random
import textwrap

import pytest

from recallwright.askers.prompts.letters import letters_of
from recallwright.askers.prompts.passages import Passages, Prompt
from recallwright.core.documents import SourceDocument
from recallwright.core.quotes import holds_quote, normalise

REFUNDS = 'Enterprise plans are refunded within 60 days of the invoice date. Ask for the "café" form & sign it.'
BACKUPS = "Backups run every night at two, and each one is kept for thirty-five days in another region."
SEATS = "An owner can add seats at any time, and they're billed from the first day of the next month."
CHINESE = "企业版的退款期限是发票日期之后的六十天，逾期不再受理任何申请。"
FOOTER = "This article is reviewed every quarter by the team that owns the product and its billing."
LIBRARY = {"refunds": REFUNDS, "backups": BACKUPS, "seats": SEATS, "chinese": CHINESE}


def find(documents, *messages, question=""):
    passages = Passages(
        [SourceDocument(name, text, path=f"{name}.md") for name, text in documents.items()], lambda each: each.id
    )
    return passages.find(Prompt(messages), [letters_of(question)])[0]


def names(*args, **options):
    return ["|".join(each.documents) for each in find(*args, **options)]


@pytest.mark.parametrize(
    "form",
    [
        "\n\n".join,
        " ".join,
        json.dumps,
        repr,
        ascii,
        lambda texts: json.dumps({"result": json.dumps([{"text": textwrap.fill(each, 30)} for each in texts])}),
        lambda texts: "\n".join(textwrap.fill(each, 17) for each in texts),
        lambda texts: "".join(f"<doc>{html.escape(each)}</doc>" for each in texts),
        lambda texts: "\n".join(f"> {each.upper()}" for each in texts),
    ],
)
def test_passages_are_found_in_order_and_whole_however_they_are_written(form):
    found = find(LIBRARY, form([SEATS, CHINESE, REFUNDS]))
    assert [each.documents for each in found] == [("seats",), ("chinese",), ("refunds",)]
    assert [normalise(each.text) for each in found] == [normalise(each) for each in (SEATS, CHINESE, REFUNDS)]


def test_every_message_counts():
    assert names(LIBRARY, BACKUPS, "Be brief.", REFUNDS) == ["backups", "refunds"]


def test_a_prompt_with_no_passage_has_no_hits():
    assert names(LIBRARY, "Answer from the documents. Backups run every night, we hope.") == []


def test_a_hit_holds_only_what_the_prompt_has():
    [hit] = find({"all": f"{REFUNDS} {BACKUPS} {SEATS}"}, f"{BACKUPS}\n\nAn owner asks: what now?")
    assert hit.text == BACKUPS


def test_a_question_that_quotes_a_document_is_no_hit():
    question = BACKUPS[:70]
    assert names(LIBRARY, f"{SEATS}\n\nQuestion: {question}", question=question) == ["seats"]


def test_a_passage_that_holds_the_question_is_whole():
    question = BACKUPS[:30]
    assert [each.text for each in find(LIBRARY, BACKUPS, question, question=question)] == [BACKUPS]


def test_titles_and_links_are_no_hits():
    title, url = (
        "How to get a refund for an enterprise plan, step by step",
        "https://help.example.com/" + "billing/" * 5,
    )
    documents = {"refunds": f"# {title}\n\n{REFUNDS}", "seats": f"{SEATS} See {url}"}
    assert names(documents, f"You know these articles:\n{title}\n{url}\n") == []


def test_a_short_passage_counts_where_it_is_a_whole_line():
    documents = {"hours": "Opening\nWe open at nine on weekdays.\nWe close at five, or so we usually say."}
    assert names(documents, "We open at nine on weekdays.") == ["hours"]
    assert names(documents, "Do we close at five, or so we usually") == []


def test_shared_text_is_given_to_no_one_document():
    assert names({"old": REFUNDS, "new": f"{BACKUPS} {REFUNDS}"}, REFUNDS) == ["new|old"]


def test_shared_text_is_not_decided_by_the_words_that_happen_to_follow():
    documents = {"old": f"{REFUNDS} An owner can add nothing.", "new": REFUNDS, "seats": SEATS}
    assert names(documents, f"{REFUNDS}\n\n{SEATS}") == ["new|old", "seats"]


def test_text_in_very_many_documents_is_still_shared():
    documents = {f"d{number}": f"{'x' * number} {FOOTER}" for number in range(200)}
    assert len(find(documents, FOOTER)[0].documents) == 200


def test_a_footer_goes_with_the_text_before_it():
    documents = {name: f"{text}\n\n{FOOTER}" for name, text in LIBRARY.items()}
    assert names(documents, f"{documents['seats']}\n\n{documents['backups']}") == ["seats", "backups"]


def test_the_name_beside_shared_text_says_whose_it_is():
    documents = {"old": REFUNDS, "very-old": REFUNDS}
    assert names(documents, f"source: very-old.md\n{REFUNDS}") == ["very-old"]


@pytest.mark.parametrize("figure", ["30", "6.0", "600"])
def test_siblings_are_told_apart_by_one_figure(figure):
    documents = {"enterprise": REFUNDS, "starter": REFUNDS.replace("60", figure)}
    assert names(documents, documents["starter"], REFUNDS) == ["starter", "enterprise"]


def test_a_stale_passage_is_one_hit_without_the_new_wording():
    [hit] = find(LIBRARY, REFUNDS.replace("60", "30"))
    assert not holds_quote("within 60 days", [normalise(hit.text)])
    assert holds_quote("within 30 days", [normalise(hit.text)])


def test_markup_that_the_app_left_out_does_not_cut_a_passage():
    source = "<p>An <a href='/people/owners'>owner</a> can [add](https://example.com/add) <b>seats</b>" + SEATS[22:]
    [hit] = find({"seats": source}, SEATS)
    assert letters_of(hit.text) == letters_of(SEATS)


@pytest.mark.parametrize("form", ["\n[2] ".join, "\n\n---\n\n".join, json.dumps, repr])
def test_neighbours_are_hits_of_their_own_where_the_prompt_parts_them(form):
    texts = [REFUNDS, BACKUPS, CHINESE]
    found = find({"all": "\n\n".join(texts)}, form(texts))
    assert [normalise(each.text) for each in found] == list(map(normalise, texts))


def test_a_documents_own_rule_parts_nothing():
    text = f"{REFUNDS}\n\n---\n\n{BACKUPS}"
    assert names({"all": text}, text) == ["all"]


@pytest.mark.parametrize("seed", range(20))
def test_any_chunks_of_any_documents_come_back_as_they_were_given(seed):
    chance = random.Random(seed)
    words = ["".join(chance.choices("etaoinshré", k=chance.randint(2, 7))) for _ in range(300)]
    documents = {f"d{number}": " ".join(chance.choices(words, k=200)) for number in range(30)}
    picks = [(name, documents[name].split()[chance.randrange(150) :][:40]) for name in chance.sample([*documents], 8)]
    found = find(documents, "\n\n".join(" ".join(chunk) for _, chunk in picks))
    assert [(*each.documents, each.text.split()) for each in found] == picks


@pytest.mark.parametrize("seed", range(20))
def test_a_hit_never_has_a_letter_that_the_prompt_lacks(seed):
    chance = random.Random(seed)
    parts = [
        *f"{REFUNDS} {SEATS} {CHINESE}".split(),
        "\n",
        "\n\n",
        "\\n",
        "1.5",
        "&amp;",
        "<b>",
        "</b>",
        "\ud83d",
        "ﬁ",
        "\\",
    ]
    template = chance.choices(parts, k=120)

    def edited(words):
        return " ".join(chance.choice(parts) if chance.random() < 0.05 else each for each in words)

    documents = {f"d{number}": edited(template[chance.randrange(40) :]) for number in range(6)}
    prompt = chance.choice([" ", "\n"]).join(edited(template[chance.randrange(100) :][:50]) for _ in range(5))
    found = find(documents, prompt)
    assert found
    assert all(letters_of(each.text) in Prompt([prompt]).letters for each in found)
