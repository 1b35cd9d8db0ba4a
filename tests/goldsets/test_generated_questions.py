from contextlib import closing

import pytest

from recallwright.core.documents import SourceDocument
from recallwright.goldsets.generate.drafting import Drafter
from recallwright.goldsets.generate.known_item import KnownItemWriter
from recallwright.goldsets.generate.naming import LabelStyle
from recallwright.goldsets.generate.phrases import as_question
from recallwright.goldsets.generate.synonyms import synonyms_of
from recallwright.goldsets.generate.writer import Written
from recallwright.goldsets.word_search import WordSearch

LOCKERS = "Lockers open with the boarding card."


def documents_of(files):
    return [SourceDocument(name.rpartition(".")[0], text, path=name) for name, text in files.items()]


def drafts(files, seed=0):
    documents = documents_of(files)
    with closing(WordSearch(documents)) as search:
        return list(Drafter(documents, search, KnownItemWriter(search), LabelStyle(("{id}",)), seed).drafts([], 100))


def questions(files):
    return sorted(query.query for query in drafts(files))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# Luggage {#luggage}\n\n## 2. Left bags { #left .wide }\n\n{}"),
        ("a.mdx", "---\ntitle: Luggage\n---\nimport Map from './map';\n\n## Left bags {/*left*/}\n\n{}"),
        (
            "a.md",
            '# Luggage\n\n## Left bags\n\n!!! note "Read this one first"\n\n    {}\n\nx\n\n    run the open tool',
        ),
        ("a.html", "<h1>Luggage<a>¶</a></h1><h2>Left bags<a>¶</a></h2><p>{}</p><pre>open all of the lockers</pre>"),
        ("a.rst", "=======\nLuggage\n=======\n\nLeft bags\n~~~~~~~~~\n\n.. note:: Mind the Small Print\n\n    {}"),
        ("a.rst", "Luggage\n=======\n\nLeft bags\n---------\n\n.. tip::\n\n    {}\n\n.. code::\n\n    run it on me"),
        ("a.adoc", "= Luggage\n:toc: on the left side\n\n== Left bags\n\n{}\n\n[source]\n----\nopen all of them\n----"),
    ],
)
def test_anchors_directives_and_code_reach_no_question(name, text):
    assert questions({name: text.replace("{}", LOCKERS)}) == ["Luggage: Left bags"]


@pytest.mark.parametrize(
    "code", ["`open(door=1)`", "{{ site.name }}", "https://a.example/b", "client.open(door)", "--force-open"]
)
def test_a_question_stops_short_of_code_in_a_sentence(code):
    assert questions({"a.md": f"Try {code} whenever stubborn lockers refuse valid cards."}) == [
        "stubborn lockers refuse valid cards"
    ]


def test_a_phrase_ends_with_a_whole_group_of_words():
    asked = questions({"a.md": "Bicycles travel free of charge on the lower vehicle deck."})
    assert asked == ["Bicycles travel free of charge on the lower vehicle deck"]


def test_a_heading_that_documents_share_is_no_question():
    pages = {"a.md": "Tugs escort tankers into the harbour.", "b.md": "Pilots board liners beyond the lighthouse."}
    asked = drafts({name: f"# Port notes\n\n## Daily work\n\n{text}" for name, text in pages.items()})
    assert [query.generated.method != "heading" for query in asked] == [True, True]


def test_words_that_fit_another_document_are_no_question():
    assert not questions({"a.md": "Tugs escort the loaded tankers.", "b.md": "Loaded tankers escort no tugs."})


def test_the_question_of_an_faq_is_asked_as_it_stands():
    assert questions({"a.txt": f"Where can I leave a bag?\n\n{LOCKERS}"}) == ["Where can I leave a bag?"]


def test_chinese_is_cut_only_at_punctuation():
    assert questions({"a.md": "如遇大风，末班渡轮可能提前四十分钟停航。"}) == ["末班渡轮可能提前四十分钟停航"]


def test_a_code_is_asked_with_the_words_beside_it():
    (query,) = drafts({"a.md": "When the gate shows `ERR_4012`, the ticket has already been used."})
    assert (query.generated.method, query.query) == ("identifier", "gate shows ERR_4012")


@pytest.mark.parametrize(
    ("statement", "question"),
    [
        ("Lockers can be rented for $4.50 a day.", "Can lockers be rented for $4.50 a day?"),
        ("You must show your ticket at the gate.", "Must I show my ticket at the gate?"),
        ("North Quay is closed in winter.", "Is North Quay closed in winter?"),
        ("It is closed in winter.", None),
        ("If it rains the deck is closed.", None),
        ("The deck is closed, but the bar is open.", None),
    ],
)
def test_only_a_simple_statement_is_turned_into_a_question(statement, question):
    assert as_question(statement, 14) == question


def among_rivals(text, rivals):
    """Gives the document "a" with some that say "vehicle" and "purchase", though none says both."""
    files = {"a.md": text} | {f"b{n}.md": f"{('Vehicle', 'Purchase')[n % 2]} {n}." for n in range(rivals)}
    return files | {f"c{n}.md": f"{('Ferry', 'Voucher', 'Tide')[n % 3]} table number {n}." for n in range(60)}


CAR_PAGE = "# Buy car ferry vouchers\n\nKiosks sell them until noon."


def asked_about_a(files):
    return [(each.generated.method, each.query) for each in drafts(files) if each.generated.source == "a"]


def test_synonyms_replace_words_until_words_alone_just_miss_the_document():
    asked = asked_about_a(among_rivals(CAR_PAGE, 8))
    assert asked == [("reworded", "Purchase vehicle ferry vouchers")]


def test_a_document_without_a_title_is_reworded_by_its_own_words_and_then_asked_plainly():
    files = among_rivals("Buy car ferry vouchers. Kiosks sell stamped postcards until noon.", 8)
    assert asked_about_a(files) == [
        ("reworded", "Purchase vehicle ferry vouchers"),
        ("phrase", "Kiosks sell stamped postcards until noon"),
    ]


@pytest.mark.parametrize(
    ("car", "asked"), [("car", "purchase vehicle ferry vouchers"), ("Car", "buy Car ferry vouchers")]
)
def test_a_name_is_not_reworded(car, asked):
    ((_, question),) = asked_about_a(among_rivals(f"You can buy {car} ferry vouchers, too.", 8))
    assert question == asked


def test_no_more_than_a_quarter_of_a_set_is_reworded():
    class AlwaysReworded(KnownItemWriter):
        def reword(self, sentences):
            return [(each, Written(f"other words for {each.document.id}", "reworded")) for each in sentences]

    documents = documents_of({f"a{n}.md": f"Tug{n} escorts loaded tanker{n} daily." for n in range(20)})
    with closing(WordSearch(documents)) as search:
        drafter = Drafter(documents, search, AlwaysReworded(search), LabelStyle(("{id}",)), 0)
        assert [each.generated.method for each in drafter.drafts([], 20)].count("reworded") == 5


def test_words_that_say_little_about_their_document_are_not_reworded():
    text = "Buy car ferry vouchers. " + " ".join(f"Albatross colonies nest on skerry {n}." for n in range(20, 32))
    assert "reworded" not in dict(asked_about_a(among_rivals(text, 8)))


@pytest.mark.parametrize("rivals", [0, 30], ids=["words still find it", "words miss it by far"])
def test_synonyms_are_not_used_where_they_would_guard_nothing(rivals):
    assert asked_about_a(among_rivals(CAR_PAGE, rivals)) == [("heading", "Buy car ferry vouchers")]


@pytest.mark.parametrize(
    ("word", "other"),
    [
        ("Companies", "businesses"),
        ("children", "kids"),
        ("purchased", "bought"),
        ("changed", "modified"),
        ("disables", "turns off"),
        ("moving", "transferring"),
        ("installing", "setting up"),
        ("annual", "yearly"),
    ],
)
def test_a_synonym_has_the_form_of_the_word(word, other):
    assert other in synonyms_of(word)


def test_a_quote_is_no_longer_than_it_takes_to_stand_in_one_place():
    files = {"a.md": "Ferries leave the old pier at dawn.", "b.md": "Ferries leave the old pier. The old pier at dawn."}
    (query,) = (
        each for each in drafts(files | {"a.md": f"# Early boats\n\n{files['a.md']}"}) if each.id.endswith("-a")
    )
    assert query.must_retrieve[0].quote in ("leave the old pier at", "leave the old pier at dawn")


def test_an_id_depends_on_the_document_and_sentence_alone():
    (alone,) = drafts({"a.md": LOCKERS})
    assert alone.id in [query.id for query in drafts({"a.md": f"Tugs escort loaded tankers. {LOCKERS}"}, seed=9)]
