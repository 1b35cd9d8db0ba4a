import csv
import io

import pyarrow
import pytest
from pyarrow import parquet

from tests.gold_commands import gold, read, write, write_lines

ASK = "When does the library open?"
OPENS, CLOSES = "The library opens at nine on weekdays.", "On Sundays it stays closed."
TABLE = "| Day | Opens |\n|---|---|\n| Monday | 9 |"
BOTH = ["hours", "holidays"]
PASSAGES = [{"passage": OPENS}, {"passage": CLOSES}]


def sheet(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.fixture
def take(tmp_path):
    def take(name, content, *options, status=0):
        source = (write_lines if name.endswith(".jsonl") and isinstance(content, list) else write)(
            tmp_path / name, content
        )
        take.report = gold("import", source, "--to", tmp_path / "gold.json", *options, status=status)
        assert (tmp_path / "gold.json").exists() == (status == 0)
        return read(tmp_path / "gold.json")["queries"] if status == 0 else take.report

    return take


def labels(queries):
    return [(query["query"], query["mustRetrieve"]) for query in queries]


LAYOUTS = {
    "Ragas": (
        "in.csv",
        sheet(["user_input", "reference_contexts", "reference"], [ASK, [OPENS, CLOSES], "At 9."]),
        PASSAGES,
    ),
    "Ragas, several hops": (
        "in.jsonl",
        [
            {
                "user_input": ASK,
                "reference_contexts": [f"<1-hop>\n\n{OPENS}", f"<2-hop>\n\n{CLOSES}"],
                "retrieved_contexts": ["Other text is here."],
            }
        ],
        PASSAGES,
    ),
    "Ragas 0.1": (
        "in.json",
        {"question": [ASK], "contexts": [[OPENS, CLOSES]], "evolution_type": ["simple"]},
        PASSAGES,
    ),
    "DeepEval": (
        "in.json",
        [
            {
                "input": ASK,
                "actual_output": None,
                "expected_output": "At 9.",
                "context": [OPENS, CLOSES],
                "source_file": "a.pdf",
            }
        ],
        PASSAGES,
    ),
    "DeepEval as CSV": (
        "in.csv",
        sheet(["input", "expected_output", "context"], [ASK, "9", f"{OPENS}|{CLOSES}"]),
        PASSAGES,
    ),
    "DeepEval without context": (
        "in.json",
        [{"input": ASK, "expected_output": "At 9.", "context": None, "source_file": "a.pdf"}],
        ["a.pdf"],
    ),
    "LlamaIndex pairs": (
        "in.json",
        {"queries": {"u": ASK}, "corpus": {"hours": OPENS}, "relevant_docs": {"u": BOTH}},
        BOTH,
    ),
    "LlamaIndex examples": (
        "in.json",
        {"examples": [{"query": ASK, "query_by": {"type": "ai"}, "reference_contexts": [OPENS, CLOSES]}]},
        PASSAGES,
    ),
    "promptfoo as CSV": ("in.csv", sheet(["query", "correct_chunks", "__expected"], [ASK, BOTH, "contains: 9"]), BOTH),
    "promptfoo as YAML": (
        "in.yaml",
        f"prompts: ['{{{{query}}}}']\ntests:\n- vars:\n    query: {ASK}\n    expected_docs: [007, no]\n",
        ["007", "no"],
    ),
    "promptfoo in flow style": ("in.yaml", f"tests:\n- vars: {{query: {ASK}, docs: [hours]}}\n", ["hours"]),
    "MLflow": (
        "in.jsonl",
        [
            {
                "inputs": {"question": ASK},
                "outputs": {"sources": ["wrong"]},
                "expectations": {"expected_retrieved_context": [{"doc_uri": name} for name in BOTH]},
                "tags": {"split": "test"},
            }
        ],
        BOTH,
    ),
    "MLflow with messages": (
        "in.csv",
        sheet(
            ["request", "expected_retrieved_context"],
            [{"messages": [{"role": "user", "content": ASK}]}, [{"doc_uri": "hours", "content": OPENS}]],
        ),
        [{"document": "hours", "quote": OPENS}],
    ),
    "MLflow's retriever set": (
        "in.csv",
        sheet(["question", "chunk", "chunk_id", "source"], [ASK, OPENS, 0, "hours"]),
        ["hours"],
    ),
    "AutoRAG": (
        "in.jsonl",
        [{"qid": "q", "query": ASK, "retrieval_gt": [["en", "de"], ["map"]], "generation_gt": ["At 9."]}],
        [{"anyOf": ["en", "de"]}, "map"],
    ),
    "Quepid's ratings": (
        "in.csv",
        sheet(["query", "docid", "rating"], [ASK, "hours", 3], [ASK, "map", 0], [ASK, "new", ""]),
        ["hours"],
    ),
    "Quepid's details": (
        "in.csv",
        sheet(
            ["Case Name", "Case ID", "Query Text", "Doc ID", "Doc Position", "Rating"],
            ["c", 6, ASK, "hours", 1, 2],
            ["c", 6, "Other?", "x", 1, ""],
        ),
        ["hours"],
    ),
    "Quepid's book": (
        "in.csv",
        sheet(["query", "docid", "Ann", "Bo"], [ASK, "hours", 3.0, ""], [ASK, "map", 0.0, 0.0]),
        ["hours"],
    ),
    "Quepid's book as JSON": (
        "in.json",
        {
            "query_doc_pairs": [
                {"query_text": ASK, "doc_id": name, "judgements": [{"rating": each} for each in ratings]}
                for name, ratings in (("hours", [1, 3]), ("map", [0]), ("new", []))
            ]
        },
        ["hours"],
    ),
    "Quepid's case": (
        "in.json",
        {"queries": [{"query_text": ASK, "ratings": {"hours": 1, "map": 0, "new": None}}]},
        ["hours"],
    ),
    "RRE": (
        "in.json",
        {
            "topics": [
                {
                    "query_groups": [
                        {
                            "queries": [{"placeholders": {"$query": ASK, "$lang": "en"}}],
                            "relevant_documents": {"hours": {"gain": 3}, "map": {"gain": 0}},
                        }
                    ]
                }
            ]
        },
        ["hours"],
    ),
    "RRE by gain": (
        "in.json",
        {"queries": [{"placeholders": {"$query": ASK}, "relevant_documents": {"1": ["hours"], "2": ["holidays"]}}]},
        BOTH,
    ),
    "Azure": (
        "in.jsonl",
        f'{{"question": "{ASK}",\n "truth": "At 9 [a.pdf#page=2]."\n}}\n'
        '{"question": "Why?",\n "truth": "No idea."\n}\n',
        [{"document": "a.pdf", "page": 2}],
    ),
    "pandas by column": ("in.json", {"question": {"0": ASK}, "doc_ids": {"0": BOTH}, "k": {"0": 5.0}}, BOTH),
    "pandas by index": ("in.json", {"0": {"question": ASK, "doc_ids": BOTH, "k": float("nan")}}, BOTH),
    "pandas split": ("in.json", {"columns": ["question", "doc_ids"], "index": [0], "data": [[ASK, BOTH]]}, BOTH),
    "pandas table": (
        "in.json",
        {"schema": {"fields": [{"name": "question"}]}, "data": [{"question": ASK, "doc_ids": BOTH}]},
        BOTH,
    ),
    "pandas with blanks": ("in.csv", f",question,doc_id\n0,{ASK},101.0\n1,Why?,\n", ["101"]),
    "ids that look like fields": ("in.json", {"q": {"query": ASK, "docs": BOTH}, "input": {"query": "Why?"}}, BOTH),
    "passages that are no sentences": (
        "in.json",
        [{"question": ASK, "reference_contexts": ["Opening hours", "---", "图书馆周一至周五九点开门"]}],
        [{"passage": "Opening hours"}, {"passage": "图书馆周一至周五九点开门"}],
    ),
    "yes and no": (
        "in.csv",
        sheet(["query", "doc", "is_relevant"], [ASK, "hours", "TRUE"], ["Why?", "map", "no"]),
        ["hours"],
    ),
    "a grade for each document": ("in.csv", sheet(["query", "docs", "relevance"], [ASK, BOTH, [2, 0]]), ["hours"]),
    "graded objects": (
        "in.json",
        [
            {
                "query": ASK,
                "docs": [{"id": "hours", "score": 0.8}, {"id": "a", "score": 0}, {"id": "b", "relevant": False}],
            }
        ],
        ["hours"],
    ),
    "a list named relevant": ("in.jsonl", [{"question": ASK, "relevant": BOTH}], BOTH),
    "answers named expected": ("in.jsonl", [{"input": ASK, "expected": "At nine", "sources": BOTH}], BOTH),
    "ids named expected": ("in.csv", sheet(["input", "expected"], [ASK, "faq-1; faq-2"]), ["faq-1", "faq-2"]),
    "Quepid's book with a row for each query": (
        "in.csv",
        sheet(["query", "docid", "Ann"], [ASK, "hours", 3.0], ["Why?", "map", 0.0]),
        ["hours"],
    ),
    "DeepEval with tables": (
        "in.csv",
        sheet(
            ["input", "expected_output", "context"], [ASK, "9", f"Hours:\n{TABLE}|{OPENS}|{TABLE}\nClosed:|Mon | Tue"]
        ),
        [{"passage": text} for text in (f"Hours:\n{TABLE}", OPENS, f"{TABLE}\nClosed:", "Mon | Tue")],
    ),
    "a count beside a document": (
        "in.json",
        [{"question": ASK, "source_document": "hours", "expected_chunks": 2}],
        ["hours"],
    ),
    "keywords beside files": (
        "in.json",
        [{"question": ASK, "expected_files": ["a.md"], "must_include": ["at nine"]}],
        ["a.md"],
    ),
    "a file and its page": (
        "in.csv",
        sheet(["question", "file", "expected_page"], [ASK, "a.pdf", 2]),
        [{"document": "a.pdf", "page": 2}],
    ),
    "pages of a site": ("in.csv", sheet(["question", "expected_page"], [ASK, "/visit/hours/"]), ["/visit/hours/"]),
    "a page in the name": (
        "in.json",
        [{"question": ASK, "sources": ["a.pdf p.2", "b c.pdf (page 3)"]}],
        [{"document": "a.pdf", "page": 2}, {"document": "b c.pdf", "page": 3}],
    ),
    "names joined by a plus": (
        "in.csv",
        sheet(["question", "expected_source"], [ASK, "D2+D4; a.md and b.md; C++; Q&A.pdf"]),
        ["D2", "D4", "a.md", "b.md", "C++", "Q&A.pdf"],
    ),
    "a wrapped question": ("in.csv", sheet(["input", "doc_id"], [f'{{"question": "{ASK}"}}', "hours"]), ["hours"]),
    "evidence": (
        "in.jsonl",
        [
            {
                "question": ASK,
                "evidence": [{"doc_name": "hours", "text": "at nine", "page": 2}, {"doc_name": "map", "page": 0}],
            }
        ],
        [{"document": "hours", "quote": "at nine"}, {"document": "map", "page": 0}],
    ),
    "spans": (
        "in.csv",
        sheet(["question", "references", "corpus_id"], [ASK, [{"content": "at nine", "start_index": 3}], "hours"]),
        [{"document": "hours", "quote": "at nine"}],
    ),
    "pages": (
        "in.csv",
        sheet(["question", "document", "page"], [ASK, "hours", "p. 3, 4"]),
        [{"document": "hours", "page": page} for page in (3, 4)],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_read_with_no_flags(take, layout):
    name, content, expected = LAYOUTS[layout]
    assert labels(take(name, content)) == [(ASK, expected)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("['a' 'b']", ["a", "b"]),
        ("['a'\n \"it's\"]", ["a", "it's"]),
        ("[ 7 12]", ["7", "12"]),
        ("[7. 8.]", ["7", "8"]),
        ("[np.str_('a'), np.int64(7)]", ["a", "7"]),
        ("('a', 'b')", ["a", "b"]),
        ("{'a'}", ["a"]),
        ("array(['a', 'b'], dtype='<U1')", ["a", "b"]),
        ("[array(['a', 'b'], dtype=object)\n array(['c'], dtype=object)]", [{"anyOf": ["a", "b"]}, "c"]),
        ("[list(['a']) list(['b'])]", ["a", "b"]),
        ("['a' nan]", ["a"]),
        ("(draft) plan (old)", ["(draft) plan (old)"]),
    ],
)
def test_a_printed_list_is_read_as_a_list(take, cell, expected):
    assert labels(take("in.csv", sheet(["query", "docs"], [ASK, cell]))) == [(ASK, expected)]


def test_parquet_is_read_and_a_broken_file_is_named(tmp_path):
    rows = [{"qid": "q", "query": ASK, "retrieval_gt": [["hours"], ["holidays"]]}]
    parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "qa.parquet")
    gold("import", tmp_path / "qa.parquet", "--to", tmp_path / "gold.json")
    assert labels(read(tmp_path / "gold.json")["queries"]) == [(ASK, BOTH)]
    broken = write(tmp_path / "cut.parquet", "PAR1")
    assert "cannot be read as Parquet" in gold("import", broken, "--to", tmp_path / "gold.json", status=2)


def test_parquet_with_the_types_that_pandas_and_databases_write(tmp_path):
    columns = {
        "query": [ASK.encode()],
        "docs": [[7.0, float("nan")]],
        "floor": pyarrow.array([0.8], pyarrow.float32()),
        "created": pyarrow.array([1], pyarrow.timestamp("ns")),
        "meta": [{"raw": b"\xff"}],
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "qa.parquet")
    gold("import", tmp_path / "qa.parquet", "--to", tmp_path / "gold.json")
    [query] = read(tmp_path / "gold.json")["queries"]
    assert (query["query"], query["mustRetrieve"], query["floor"]) == (ASK, ["7"], 0.8)


def test_a_long_id_that_pandas_rounded_is_refused(take):
    assert "lost digits" in take("in.json", [{"query": ASK, "doc_id": float(2**53 + 1)}], status=2)


def test_an_instruction_to_promptfoo_is_read_only_when_it_is_named(take):
    content = sheet(["query", "expected", "__expected"], [ASK, "hours.md", "at nine"])
    [query] = take("in.csv", content, "--columns", "answerContains=__expected")
    assert (query["mustRetrieve"], query["answerContains"]) == (["hours.md"], ["at nine"])


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv"])
def test_columns_reach_into_nested_fields(take, name):
    row = {"case": {"text": ASK}, "truth": {"items": [{"ref": "hours"}, {"ref": "holidays"}]}}
    content = [row] if name == "in.jsonl" else sheet(row, row.values())
    assert labels(take(name, content, "--columns", "query=case.text,mustRetrieve=truth.items[*].ref")) == [(ASK, BOTH)]


def test_each_text_of_a_list_becomes_a_quote(take):
    name, content, _ = LAYOUTS["Ragas"]
    queries = take(name, content, "--columns", "quote=reference_contexts")
    assert labels(queries) == [(ASK, [{"quote": OPENS}, {"quote": CLOSES}])]


def test_earlier_messages_become_history(take):
    messages = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "Yes?"},
        {"role": "user", "content": ASK},
    ]
    [query] = take("in.jsonl", [{"messages": messages, "docs": BOTH}])
    assert (query["history"], query["query"]) == (["Hi"], ASK)


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("expected", "It opens at nine."),
        ("expected", "python:file://grade.py"),
        ("context", "file://docs/hours.md"),
        ("retrieved_docs", ["a.pdf"]),
        ("outputs.sources", ["a.pdf"]),
        ("expected_verdict", "FOUND"),
        ("gold_page", "31|32"),
        ("gold_page", 14),
    ],
)
def test_a_column_that_names_no_document_makes_no_label_and_no_hint(take, header, cell):
    assert take("in.csv", sheet(["question", header], [ASK, cell])) == []
    assert "no column of labels was found\n" in take.report


@pytest.mark.parametrize(
    ("header", "cell", "option", "expected"),
    [
        ("source", "hours", "mustRetrieve=source", ["hours"]),
        ("contexts", [OPENS], "passage=contexts", [{"passage": OPENS}]),
        ("expected", "Monday", "mustRetrieve=expected", ["Monday"]),
        ("must_include", ["at nine", "weekdays"], "quote=must_include", [{"quote": "at nine"}, {"quote": "weekdays"}]),
        ("expected_chunks", 2, "mustRetrieve=expected_chunks", ["2"]),
        ("Datei", "a.pdf", "mustRetrieve=Datei", ["a.pdf"]),
    ],
)
def test_in_doubt_it_shows_the_columns_and_an_option_that_works(take, header, cell, option, expected):
    content = sheet(["question", header], [ASK, cell])
    message = take("in.csv", content, status=2)
    assert f'question: "{ASK}"' in message
    assert f"--columns {option}" in message
    assert labels(take("in.csv", content, "--columns", option)) == [(ASK, expected)]


@pytest.mark.parametrize("name", ["opening/", "docs/*.md", "Not in the corpus (other town)", "a.pdf, section 3"])
def test_a_name_that_cannot_match_is_left_out_unless_it_is_trusted(take, name):
    content = [{"question": ASK, "sources": ["hours"]}, {"question": "Why?", "sources": [name, "N/A"]}]
    assert labels(take("in.json", content)) == [(ASK, ["hours"])]
    assert "Warning: left out" in take.report
    assert ("Why?", [name, "N/A"]) in labels(take("in.json", content, "--trust-names"))


def test_a_mended_name_keeps_its_grade(take):
    [query] = take("in.csv", sheet(["query", "doc", "grade"], [ASK, "a.pdf p.2", 3]))
    assert query["grades"] == {"a.pdf page 2": 3}


def test_a_bar_in_another_tools_file_is_explained(take):
    take("in.csv", sheet(["question", "expected_doc_ids"], [ASK, "hours|holidays"]))
    assert "separate them with ;): any of (hours, holidays)" in take.report


def test_a_follow_up_gets_the_earlier_turns_of_its_conversation(take):
    rows = [["a", 2, "And Sundays?", "x"], ["b", 1, "Where?", "y"], ["a", 1, ASK, "x"], ["a", 2, "And Sundays?", "z"]]
    queries = take("in.csv", sheet(["conversation_id", "turn_number", "question", "doc"], *rows))
    assert {each["query"]: each.get("history") for each in queries} == {
        "And Sundays?": [ASK],
        "Where?": None,
        ASK: None,
    }


def test_a_question_that_is_not_answerable_expects_no_hit(take):
    queries = take("in.csv", sheet(["question", "doc", "answerable"], [ASK, "hours", "yes"], ["Why?", "", "no"]))
    assert [each.get("noAnswer") for each in queries] == [None, True]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([["query", "docs"], [ASK, "['a' 'b' ... 'z']"]], "cut short"),
        ([["query", "docs"], [ASK, "[a b]"]], "list syntax"),
        ([["query", "docs"], [ASK, "['a"]], "list syntax"),
        ([["query", "docs"], [ASK, "llm-rubric: is polite"]], "assertions"),
        ([["query", "docs"], [ASK, "file://docs/hours.md"]], "assertions"),
        ([["query", "docs"], ["file://ask.txt", "hours"]], "stands for the contents of a file"),
        ([["question", "doc", "Ann"], [ASK, "a", 3], ["Why?", "b", 0]], "--columns grade=Ann"),
        ([["query", "docs", "must_not_include"], [ASK, "a", "closed"]], "--columns ignore=must_not_include"),
        ([["query", "source", "chunk_id"], [ASK, "a.pdf", 0]], "could each be mustRetrieve"),
        ([["query", "doc", "page"], [ASK, "a", 2], ["Why?", "b", "see 3"]], "row 3: page"),
        ([["query", "docid", "Ann"], [ASK, "a", 3.0], ["Why?", "b", 0.0], ["How?", "c", "#REF!"]], "grade=Ann"),
        ([["query", "doc", "is_relevant"], [ASK, "a", "yes"], [ASK, "b", "no"], [ASK, "c", "maybe"]], "row 4"),
        ([["query", "docs"], [ASK, OPENS]], "Sentences in place of names"),
        ([["query", "docs"], [ASK, [["Title", 0]]]], "mixes names with other values"),
        ([["query", "docs"], [ASK, [{"document": "a", "qoute": "b"}]]], "Did you mean quote?"),
        ([["input", "docs"], [{"a": "x", "b": "y"}, "hours"]], "--columns query=HEADER.KEY"),
        ([["query", "doc", "rank"], [ASK, "a", 1], [ASK, "b", 2]], "look like search results"),
        ([["query", "doc", "note", "Ann"], [ASK, "a", "x", 1], [ASK, "b", "", 0]], "--columns grade=Ann"),
        ([["query", "doc", "score"], [ASK, "a", 0.9], ["Why?", "b", 0]], "look like search results"),
        ([["query", "doc", "grade"], [ASK, "a", 2], [ASK, "a", 0]], "relevant and not"),
        ([["query", "gold_urls", "source_docs"], [ASK, "a", "b"]], "could each be mustRetrieve"),
        ([["id", "question"], [7, ASK], [7, "Why?"]], "--columns mustRetrieve=id"),
        ([["query", "doc", "meta"], [ASK, "a", 1], [ASK, "b", 2]], "--columns ignore=meta"),
    ],
)
def test_what_would_become_a_wrong_label_is_refused(take, rows, words):
    assert words in take("in.csv", sheet(*rows), status=2)


def test_yaml_that_aliases_blow_up_is_refused(take):
    levels = "".join(f"l{at}: &l{at} [{', '.join([f'*l{at - 1}'] * 9)}]\n" for at in range(1, 12))
    assert "over the limit" in take("in.yaml", "l0: &l0 [x]\n" + levels, status=2)


def test_yaml_that_is_nested_too_deeply_is_refused(take):
    assert "nested too deeply" in take("in.yaml", "- " * 900 + "x", status=2)


def test_titles_that_are_sentences_can_be_insisted_on_once(take):
    content = sheet(["query", "docs"], [ASK, OPENS])
    assert labels(take("in.csv", content, "--trust-names")) == [(ASK, [OPENS])]
    assert labels(take("in.csv", content)) == [(ASK, [OPENS])]


def test_a_later_grade_takes_the_place_of_an_earlier_one(take):
    take("in.csv", sheet(["query", "doc", "grade"], [ASK, "a", 3], [ASK, "b", 2], [ASK, "c", 0], [ASK, "d", ""]))
    assert "1 document that nobody rated" in take.report
    [query] = take("in.csv", sheet(["query", "doc", "grade"], [ASK, "a", 1], [ASK, "c", 2]))
    assert (query["mustRetrieve"], query["grades"], query.get("notRelevant", [])) == (
        ["a", "b", "c"],
        {"b": 2, "c": 2},
        [],
    )
