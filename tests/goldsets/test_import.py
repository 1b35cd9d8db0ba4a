from datetime import date

import pytest
from openpyxl import Workbook

from recallwright.core.gold import GoldQuery
from tests.gold_commands import gold, read, write, write_lines

CLEAN = "id,query,mustRetrieve\nfee,Was ist die Gebühr?,007;a|b\nsso,How does SSO work?,sso\n"
QUERIES = [
    {"id": "fee", "query": "Was ist die Gebühr?", "mustRetrieve": ["007", {"anyOf": ["a", "b"]}]},
    {"id": "sso", "query": "How does SSO work?", "mustRetrieve": ["sso"]},
]


@pytest.fixture
def target(tmp_path):
    return tmp_path / "gold.json"


@pytest.fixture
def take(tmp_path, target):
    def take(content, *options, name="in.csv", status=0):
        return gold("import", write(tmp_path / name, content), "--to", target, *options, status=status)

    return take


def labels(target):
    return {query["query"]: query.get("mustRetrieve") for query in read(target)["queries"]}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"```csv\n{CLEAN}```\n",
        CLEAN + "Total,,2\n",
        'id;query;mustRetrieve\nfee;Was ist die Gebühr?;"007;a|b"\nsso;How does SSO work?;sso\n',
        CLEAN.replace(",", "\t"),
        CLEAN.replace("id,query,mustRetrieve", " ID , Query ,Must Retrieve "),
        CLEAN.replace("id,query,mustRetrieve", "Question ID,Question,Expected docs"),
        "Gold set; second quarter,,\n\n" + CLEAN.replace("\nsso", "\n,,\n\nsso") + ",,\n",
        CLEAN.replace("007;a|b", '"007\na | b"'),
        CLEAN.replace("007;a|b", '="007"\nfee,Was ist die Gebühr?,a|b'),
        CLEAN.replace("007;a|b", "007\nfee,,a|b"),
        "id,query,doc 1,doc 2\nfee,Was ist die Gebühr?,007,a|b\nsso,How does SSO work?,sso,\n",
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(take, target, content):
    take(content)
    assert read(target) == {"formatVersion": 1, "queries": QUERIES}


def test_a_workbook_with_a_title_merged_cells_and_padded_numbers(tmp_path, target):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Labels")
    for row in [["Gold set"], [], ["ID", "Question", "Must retrieve"], ["fee", "Was ist die Gebühr?", 7]]:
        sheet.append(row)
    sheet.append([None, None, "a|b"])
    sheet.append(["sso", "How does SSO work?", "sso"])
    sheet["C4"].number_format = "000"
    sheet.merge_cells("A4:A5")
    sheet.merge_cells("B4:B5")
    book.save(tmp_path / "in.xlsx")
    assert 'not read: sheet "Sheet"' in gold("import", tmp_path / "in.xlsx", "--to", target)
    assert read(target)["queries"] == QUERIES


@pytest.mark.parametrize(("value", "cause"), [(date(2026, 3, 1), "turned into a date"), ("=A1", "never calculated")])
def test_an_id_that_a_spreadsheet_replaced_is_refused(tmp_path, target, value, cause):
    book = Workbook()
    book.active.append(["query", "mustRetrieve"])
    book.active.append(["When?", value])
    book.save(tmp_path / "in.xlsx")
    message = gold("import", tmp_path / "in.xlsx", "--to", target, status=2)
    assert "row 2" in message and cause in message


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, target, encoding):
    (tmp_path / "in.csv").write_bytes(CLEAN.encode(encoding))
    message = gold("import", tmp_path / "in.csv", "--to", target, status=2)
    assert "Save it as UTF-8" in message and "--encoding" in message
    gold("import", tmp_path / "in.csv", "--to", target, "--encoding", encoding)
    assert read(target)["queries"] == QUERIES


def test_other_headers_are_mapped_with_columns(take, target):
    sheet = CLEAN.replace("query,mustRetrieve", "Frage,Dokumente")
    assert "--columns query=HEADER" in take(sheet, status=2)
    take(sheet, "--columns", "query=Frage,mustRetrieve=Dokumente")
    assert read(target)["queries"] == QUERIES


def test_a_comma_between_ids_is_never_guessed(take, target):
    sheet = 'query,mustRetrieve\nWho?,"a, b"\n'
    assert "--commas-separate" in take(sheet, status=2)
    take(sheet, "--commas-separate")
    assert labels(target) == {"Who?": ["a", "b"]}
    take(sheet, "--commas-in-ids", "--replace")
    assert labels(target) == {"Who?": ["a, b"]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("query,mustRetrieve\n", "only a header"),
        ("query,mustRetrieve\nWho?,a\n,b\n", "row 3 has no question"),
        ("query,mustRetrieve\nWho, me?,a\n", "row 2 has more cells than the header"),
        ('query,mustRetrieve\n"Who?,a\nWhy?,b\n', "line 2: a cell opens with a double quote"),
        ("query,mustRetreive\nWho?,a\n", "Did you mean mustRetrieve?"),
        ("query,mustRetrieve,k\nWho?,a,five\n", 'row 2: k "five" is not a whole number'),
        ("query,mustRetrieve,floor\nWho?,a,80\n", "row 2: floor"),
        ("query,mustRetrieve\nWho?,1.23457E+15\n", "Format it as text"),
        ("query,mustRetrieve\nWho?,1.2345678901234568e+17\n", "Format it as text"),
        ('query,document,page\nWho?,a,"1,204"\n', "is not a page number"),
        ("query,document,grade\nWho?,a,NaN\n", "the grade"),
        ("query,mustRetrieve,noAnswer\nWho?,a,yes\n", "noAnswer contradicts mustRetrieve"),
        ("id,query,mustRetrieve\n1,Who?,a\n1,Why?,b\n", "another question"),
        ("id,query,mustRetrieve\nsso,Something else?,other\n", "already belongs to"),
    ],
)
def test_a_bad_sheet_is_refused_and_changes_nothing(take, target, content, words):
    take(CLEAN)
    before = target.read_bytes()
    assert words in take(content, status=2)
    assert target.read_bytes() == before


def test_grades_quotes_and_settings_in_columns(take, target):
    report = take(
        "query;document;quote;grade;floor;tags\n"
        "Refund?;faq;within 60 days;must;0,5;billing, smoke\nRefund?;plans;;should;;\n"
        "Refund?;old;;must not;;\nRefund?;blog;;0;;\n"
    )
    [query] = read(target)["queries"]
    assert query == {
        "id": query["id"],
        "query": "Refund?",
        "mustRetrieve": [{"document": "faq", "quote": "within 60 days"}],
        "shouldRetrieve": ["plans"],
        "mustNotRetrieve": ["old"],
        "notRelevant": ["blog"],
        "floor": 0.5,
        "tags": ["billing", "smoke"],
    }
    assert "kept as notRelevant, which demands nothing: 1 judgment" in report


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([{"query": "Who?", "must_include": ["a", 7], "should_include": ["b"]}], {"shouldRetrieve": ["b"]}),
        (
            {"who": {"query": "Who?", "mustRetrieve": ["a", "7"], "k": 3, "floor": 0.5}},
            {"id": "who", "k": 3, "floor": 0.5},
        ),
        ([{"query": "Who?", "must_retrieve": ["a", "7"]}], {}),
    ],
)
def test_the_json_shapes_of_blog_posts(take, target, content, expected):
    take(content, name="in.json")
    [query] = read(target)["queries"]
    assert query == {"id": query["id"], "query": "Who?", "mustRetrieve": ["a", "7"], **expected}


def test_json_lines(tmp_path, target):
    gold("import", write_lines(tmp_path / "in.jsonl", QUERIES), "--to", target)
    assert read(target)["queries"] == QUERIES


@pytest.mark.parametrize(
    "topics",
    [
        "51\tAirbus subsidies\n52\tSanctions\n",
        "<top>\n<num> Number: 051\n<title> Topic: Airbus\n subsidies\n<desc> x\n</top>\n"
        "<top>\n<num> Number: 052\n<title> Sanctions\n</top>\n",
    ],
)
def test_trec_qrels_with_topics(take, tmp_path, target, topics):
    qrels = "51 0 AP-1 2\n51 0 AP-2 1\n51 0 AP-3 0\n"
    assert "--topics" in take(qrels, name="qrels.txt", status=2)
    take(qrels, "--topics", write(tmp_path / "topics.txt", topics), "--min-grade", 2, name="qrels.txt")
    [query], [waiting] = read(target)["queries"], read(target)["queue"]
    assert (query["query"], query["mustRetrieve"], query["shouldRetrieve"]) == ("Airbus subsidies", ["AP-1"], ["AP-2"])
    assert waiting["query"] == "Sanctions"


def test_topics_as_a_csv_writer_leaves_them_and_a_title_that_is_no_topic(take, tmp_path, target):
    topics = write(tmp_path / "topics.tsv", 'id\ttitle\tnarrative\n1\t"What is ""SSO""?"\tAny page on it.\n')
    take('"1"\t"sso"\t"1"\n', "--topics", topics, name="qrels.txt")
    assert labels(target) == {'What is "SSO"?': ["sso"]}
    write(topics, "Our topics\n1\tWho?\n")
    assert "line 1 needs both" in take("1 0 sso 1\n", "--topics", topics, name="qrels.txt", status=2)


@pytest.mark.parametrize(("named", "expected"), [("", {"Who?": ["a"]}), ("qrels/dev.tsv", {"Why?": ["b"]})])
def test_of_a_beir_set_one_split_is_read(tmp_path, target, named, expected):
    write_lines(tmp_path / "beir/queries.jsonl", [{"_id": "1", "text": "Who?"}, {"_id": "2", "text": "Why?"}])
    write(tmp_path / "beir/qrels/test.tsv", "query-id\tcorpus-id\tscore\n1\ta\t1\n")
    write(tmp_path / "beir/qrels/dev.tsv", "query-id\tcorpus-id\tscore\n2\tb\t1\n")
    assert "1 query of other splits" in gold("import", tmp_path / "beir" / named, "--to", target)
    assert labels(target) == expected


def test_a_squad_answer_that_has_moved_a_little_keeps_its_place(take, target):
    question = {"question": "How many wings?", "answers": [{"text": "two", "answer_start": 29}]}
    paragraph = {"context": "Cats have two ears. Birds have two wings.", "qas": [question]}
    take({"data": [{"title": "Animals", "paragraphs": [paragraph]}]}, name="in.json")
    assert labels(target) == {"How many wings?": [{"document": "Animals", "quote": "two wings."}]}


def test_a_squad_answer_is_quoted_so_that_it_names_one_place(take, target):
    context = "Cats have two ears. Birds have two wings."
    questions = [
        {"id": "wings", "question": "How many wings?", "answers": [{"text": "two", "answer_start": 31}]},
        {"id": "who", "question": "Who has ears?", "answers": [{"text": "Cats", "answer_start": 0}]},
        {"id": "fish", "question": "And fish?", "answers": [], "is_impossible": True},
    ]
    take({"data": [{"title": "Animals", "paragraphs": [{"context": context, "qas": questions}]}]}, name="in.json")
    assert labels(target) == {
        "How many wings?": [{"document": "Animals", "quote": "two wings."}],
        "Who has ears?": [{"document": "Animals", "quote": "Cats"}],
    }
    assert read(target)["queue"] == [{"id": "fish", "query": "And fish?"}]


def test_the_same_question_with_other_vars_is_another_query(take, target):
    rows = [{"query": "Who?", "vars": {"space": space}, "mustRetrieve": [space]} for space in ("hr", "it")]
    take(rows, name="in.json")
    assert "2 unchanged" in take(rows, name="in.json")
    assert [query | {"id": ""} for query in read(target)["queries"]] == [row | {"id": ""} for row in rows]


def test_ids_come_from_the_question_and_not_from_the_row(take, target):
    take("query,mustRetrieve\nWho?,a\nWhy?,b\n")
    first = {query["query"]: query["id"] for query in read(target)["queries"]}
    target.unlink()
    take("query,mustRetrieve\nNew?,c\nWhy?,b\nWho?,a\n")
    assert first.items() < {query["query"]: query["id"] for query in read(target)["queries"]}.items()


def test_an_unlabelled_row_waits_until_a_later_import_labels_it(take, target):
    assert "1 queued for labelling" in take("query,mustRetrieve,tags\nWho?,a,\nWhy?,,billing\n")
    assert read(target)["queue"] == [{"query": "Why?", "tags": ["billing"]}]
    take("query,mustRetrieve\nwhy,b\n")
    assert "queue" not in read(target)
    assert read(target)["queries"][1]["tags"] == ["billing"]


def test_a_merge_deletes_nothing_and_replace_does(take, target):
    take(CLEAN)
    shorter = "id,query,mustRetrieve\nfee,Was ist die Gebühr?,007;new\n"
    report = take(shorter)
    assert "fee: mustRetrieve +new" in report and "kept, though not in the file (--replace removes them): sso" in report
    assert labels(target)["Was ist die Gebühr?"] == ["007", {"anyOf": ["a", "b"]}, "new"]
    report = take(shorter, "--replace")
    assert "removed: sso" in report and "-any of (a, b)" in report
    assert labels(target) == {"Was ist die Gebühr?": ["007", "new"]}


def test_replace_names_everything_that_it_drops_and_warns_of_peoples_work(take, target):
    signed = {"labelled": {"by": "qa", "at": "2026-01-01T00:00:00Z"}}
    others = [{"id": f"q{at}", "query": f"Number {at}?", "mustRetrieve": ["a"]} for at in range(30)]
    edited = QUERIES[1] | {"mustRetrieve": ["sso", "saml"]} | signed
    write(target, {"queries": [*others, edited, {"id": "new", "query": "New?", "mustRetrieve": ["a"]} | signed]})
    report = take(CLEAN, "--replace")
    assert "q28, q29, new" in report
    assert "undid what a person had labelled, edited or frozen, in: sso, new" in report


def test_replace_keeps_what_the_file_has_no_column_for(take, target):
    write(target, {"queries": [{**QUERIES[1], "mustNotRetrieve": ["secret"], "maxRank": 2}]})
    take("id,query,mustRetrieve\nsso,How does SSO work?,saml\n", "--replace")
    assert read(target)["queries"] == [
        {**QUERIES[1], "mustRetrieve": ["saml"], "mustNotRetrieve": ["secret"], "maxRank": 2}
    ]


def test_an_unlabelled_row_that_repeats_a_labelled_question_is_named(take, target):
    take(CLEAN)
    report = take("id,query,mustRetrieve\nagain,How does SSO work?,\n")
    assert "labelled under another id: sso" in report and "queue" not in read(target)


def test_only_a_changed_query_loses_its_freeze(take, target):
    take(CLEAN)
    gold("freeze", target)
    frozen = target.read_bytes()
    assert "0 added, 0 changed, 2 unchanged" in take(CLEAN)
    assert "1 changed" in take(CLEAN.replace(",sso\n", ",saml\n"), "--dry-run")
    assert target.read_bytes() == frozen
    assert "no longer frozen: sso" in take(CLEAN.replace(",sso\n", ",saml\n"))
    assert ["frozen" in query for query in read(target)["queries"]] == [True, False]


def test_another_set_keeps_its_k_when_merged(take, target):
    take(CLEAN)
    take({"formatVersion": 1, "k": 10, "queries": [{"id": "x", "query": "X?", "mustRetrieve": ["x"]}]}, name="in.json")
    assert [query.get("k") for query in read(target)["queries"]] == [None, None, 10]


def test_drafts_and_their_source_survive_another_folder_and_a_spreadsheet(take, tmp_path, target):
    origin = {"method": "words", "source": "a", "sentence": "1f", "text": "It opens at nine."}
    draft = GoldQuery.model_validate(QUERIES[1] | {"tags": ["generated"], "generated": origin}).as_draft()
    written = draft.model_dump(mode="json", exclude_unset=True)
    take({"formatVersion": 1, "source": {"path": "../docs"}, "queries": [written]}, name="sets/in.json")
    assert read(target) == {"formatVersion": 1, "source": {"path": "docs"}, "queries": [written]}
    gold("export", target, "--to", tmp_path / "out.csv")
    gold("import", tmp_path / "out.csv", "--to", tmp_path / "back.json")
    assert read(tmp_path / "back.json") == read(target)


def test_another_tools_source_is_not_the_sets(take, target):
    take({"source": "the handbook", "queries": QUERIES}, name="in.json")
    assert read(target) == {"formatVersion": 1, "queries": QUERIES}


def test_a_target_that_is_not_a_gold_set_is_left_alone(take, target):
    write(target, "{broken")
    assert "not valid JSON" in take(CLEAN, status=2)
    assert target.read_text() == "{broken"


def test_import_is_not_mistaken_for_export(take, tmp_path, target):
    take(CLEAN)
    assert "gold export" in gold("import", target, "--to", tmp_path / "out.csv", status=2)
    assert not (tmp_path / "out.csv").exists()


def test_beside_a_config_it_goes_to_the_set_that_a_run_asks_or_warns(tmp_path, target, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = write(tmp_path / "in.csv", CLEAN)
    assert "--to GOLD" in gold("import", source, status=2)

    config = {"use": {"baseURL": "http://app"}, "chat": {"input": "#q"}, "goldsets": ["gold.json"]}
    write(tmp_path / "playwright.config.json", config)
    assert "Warning" not in gold("import", source)
    assert read(target)["queries"] == QUERIES
    assert "do not list other.json, so a run will not ask it" in gold("import", source, "--to", "other.json")
