"""The spans of one question give its final ranking, or an error that names the fix."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest

from recallwright.capture.spans.reading import TraceReader
from recallwright.capture.spans.searches import read_spans
from recallwright.core.errors import CaptureError
from recallwright.core.hits import Hit, Usage
from tests.askers.traces.sdk import App, config_with

DOCUMENT = {"id": "a", "page_content": "Text.", "metadata": {"source": "a.md", "page": 3}}
WHOLE = Hit("a", "a.md", "Text.", page=3)


@pytest.fixture
def app():
    return App()


def read(app, capture=None, persona=None, spans=None, **settings):
    config = config_with(capture, **settings)
    return TraceReader(config.settings).retrieval(read_spans(spans or app.spans(config)), persona)


def ids(hits):
    return "".join(hit.id for hit in hits)


@pytest.mark.parametrize(
    ("attributes", "hit"),
    [
        ({"mlflow.spanType": '"RETRIEVER"', "mlflow.spanOutputs": [DOCUMENT]}, WHOLE),
        ({"langfuse.observation.type": "retriever", "langfuse.observation.output": [DOCUMENT]}, WHOLE),
        ({"langsmith.span.kind": "retriever", "gen_ai.completion": {"documents": [DOCUMENT]}}, WHOLE),
        ({"gen_ai.operation.name": "vector_db_retrieve", "traceloop.entity.output": {"documents": [DOCUMENT]}}, WHOLE),
        (
            {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": [{"id": "a", "score": 0.5}]},
            Hit("a", score=0.5),
        ),
        (
            {
                "openinference.span.kind": "RETRIEVER",
                "retrieval.documents.0.document.content": "Text.",
                "output.value": {"documents": [{"id": "a", "pageContent": "Text.", "metadata": DOCUMENT["metadata"]}]},
            },
            WHOLE,
        ),
    ],
    ids=["mlflow", "langfuse", "langsmith", "openllmetry", "genai", "langchain.js"],
)
def test_each_dialect_needs_no_settings(app, attributes, hit):
    app.leaf("search", {key: each if isinstance(each, str) else json.dumps(each) for key, each in attributes.items()})
    assert read(app).hits == (hit,)


def test_hits_keep_their_order_past_rank_ten(app):
    app.search("q", "abcdefghijkl")
    assert ids(read(app).hits) == "abcdefghijkl"


def test_the_outer_retriever_is_final_and_the_inner_ones_are_the_pool(app):
    with app.retriever("q", "ca"), app.retriever("q", "ca"):
        app.search("q", "ab")
        app.search("q", "bc")
    retrieval = read(app)
    assert (ids(retrieval.hits), ids(retrieval.stages["pool"]), retrieval.usage.searches) == ("ca", "abc", 1)


def test_a_search_with_no_reranker_has_no_pool(app):
    app.search("q", "ab")
    assert read(app).stages == {}


def test_a_retriever_that_leaves_anothers_list_as_it_was_still_has_a_pool(app):
    with app.retriever("q", "ab", "ContextualCompressionRetriever"):
        app.search("q", "ab", "VectorStoreRetriever")
    assert ids(read(app).stages["pool"]) == "ab"


def test_one_search_that_a_framework_wraps_twice_has_no_pool(app):
    with app.retriever("q", "ab", "VectorIndexRetriever.retrieve"):
        app.search("q", "ab", "VectorIndexRetriever._retrieve")
    assert read(app).stages == {}


def test_a_reranker_whose_clock_is_behind_still_comes_after_the_search(app):
    with app.chain("q"):
        app.search("q", "ab")
        with app.span("POST"):
            app.rerank("b")
    search, reranker, *others = app.spans()
    behind = replace(reranker, start=reranker.start - 10**9, end=reranker.end - 10**9)
    assert ids(read(app, spans=[search, behind, *others]).hits) == "b"


def side_by_side(app, first):
    """Gives the spans of two searches that overlap in time."""
    app.search("q", "ab", "docs")
    app.search("q", "xy", "tickets")
    return [replace(span, start=int(span.name != first), end=10) for span in app.spans()]


@pytest.mark.parametrize("first", ["docs", "tickets"])
def test_searches_side_by_side_all_count_whichever_starts_first(app, first):
    retrieval = read(app, spans=side_by_side(app, first))
    assert (ids(retrieval.hits), retrieval.any_search) == ("axby", True)


@pytest.mark.parametrize("first", ["docs", "tickets"])
def test_the_pool_of_searches_side_by_side_has_one_order(app, first):
    searches = side_by_side(app, first)
    app.rerank("yb")
    retrieval = read(app, spans=searches + app.spans())
    assert (ids(retrieval.hits), ids(retrieval.stages["pool"]), retrieval.any_search) == ("yb", "abxy", False)


def test_a_search_after_those_side_by_side_is_the_last(app):
    searches = side_by_side(app, "docs")
    app.search("q", "z")
    retrieval = read(app, spans=searches + app.spans())
    assert (ids(retrieval.hits), retrieval.any_search) == ("z", False)


def test_a_postprocessor_under_mlflow_is_a_reranker(app):
    found = [DOCUMENT | {"id": name} for name in "ab"]
    kept = [{"node": {"id_": "b", "text": "A window.", "metadata": {"file_name": "b.md"}}, "score": 0.5}]
    for name, kind, hits in (("Index.retrieve", "RETRIEVER", found), ("Window._postprocess_nodes", "CHAIN", kept)):
        app.leaf(name, {"mlflow.spanType": json.dumps(kind), "mlflow.spanOutputs": json.dumps(hits)})
    retrieval = read(app)
    assert [(hit.id, hit.text) for hit in retrieval.hits] == [("b", "A window.")]
    assert ids(retrieval.stages["pool"]) == "ab"


def test_under_openinference_a_postprocessors_hits_have_the_text_that_went_to_the_model(app):
    nodes = [f"<NodeWithScore(node=TextNode(id_={name}), score=None)>" for name in "abn"]
    passages = ["source: a.md\n\nA window.", "Note: first\n\nThe text of b.", "file_name: n.md\n\nA neighbour."]
    with app.chain("q"):
        app.search("q", "ab")
        app.leaf("Window._postprocess_nodes", {"openinference.span.kind": "CHAIN", "output.value": json.dumps(nodes)})
        with app.span("Refine.get_response", {"input.value": json.dumps({"text_chunks": passages})}):
            app.leaf("Refine.get_response", {"input.value": json.dumps({"text_chunks": ["packed"] * 3})})
    assert [(hit.document, hit.text) for hit in read(app).hits] == [
        ("a.md", "A window."),
        ("b.md", "Note: first\n\nThe text of b."),
        ("n.md", "A neighbour."),
    ]


def test_rerankers_replace_the_searches_before_them_and_keep_their_text(app):
    with app.chain("q"):
        app.search("q", "ab")
        app.search("q", "cd")
        app.rerank("dcb")
        app.rerank("bd")
    retrieval = read(app)
    assert retrieval.hits == (Hit("b", "b.md", "The text of b."), Hit("d", "d.md", "The text of d."))
    assert (ids(retrieval.stages["pool"]), retrieval.searches) == ("abcd", ())


@pytest.mark.parametrize(("combine", "hits"), [("last", "dc"), ("any", "bdac")])
def test_an_agent_keeps_each_search_with_its_query_and_its_reranking(app, combine, hits):
    with app.chain("q"):
        for query, found in {"first": "ab", "second": "cd"}.items():
            app.search(query, found)
            app.rerank(found[::-1])
    retrieval = read(app, {"combine": combine})
    assert (ids(retrieval.hits), retrieval.any_search) == (hits, combine == "any")
    assert dict(zip(retrieval.search_queries, map(ids, retrieval.searches), strict=True)) == {
        "first": "ba",
        "second": "dc",
    }


def test_an_empty_list_is_a_result(app):
    app.search("q", "")
    assert read(app).hits == ()


def test_a_retriever_that_records_nothing_is_no_empty_list(app):
    app.leaf("retrieval", {"gen_ai.operation.name": "retrieval"})
    with pytest.raises(CaptureError, match=r"records no documents.*CAPTURE_MESSAGE_CONTENT"):
        read(app)


def test_a_search_that_raised_is_no_empty_list(app):
    with pytest.raises(OSError, match="down"), app.retriever("q", ""):
        raise OSError("the index is down")
    with pytest.raises(CaptureError, match="ended with an error"):
        read(app)


def fail_to_search(app, query="q", name="retriever"):
    with suppress(TimeoutError), app.retriever(query, "", name):
        raise TimeoutError


def test_a_search_that_the_app_retried_counts_once(app):
    fail_to_search(app)
    app.search("q", "ab")
    retrieval = read(app)
    assert (ids(retrieval.hits), retrieval.usage.searches) == ("ab", 1)


@pytest.mark.parametrize("failed", [{"query": "another"}, {"name": "tickets"}])
def test_another_search_is_no_retry(app, failed):
    fail_to_search(app, **failed)
    app.search("q", "ab")
    with pytest.raises(CaptureError, match="ended with an error"):
        read(app)


@pytest.mark.parametrize("limit", [10, 25])
def test_dropped_attributes_are_an_error(limit):
    app = App(max_span_attributes=limit)
    app.search("q", "abcdefghij")
    with pytest.raises(CaptureError, match="OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"):
        read(app)


def test_cut_json_is_an_error():
    app = App(max_span_attribute_length=40)
    app.leaf(
        "search", {"langfuse.observation.type": "retriever", "langfuse.observation.output": json.dumps([DOCUMENT])}
    )
    with pytest.raises(CaptureError, match=r"cut short.*VALUE_LENGTH_LIMIT"):
        read(app)


def test_a_text_as_long_as_a_value_that_was_cut_is_an_error():
    app = App(max_span_attribute_length=40)
    hit = {"retrieval.documents.0.document.id": "a", "retrieval.documents.0.document.content": "word " * 20}
    with app.chain(json.dumps({"query": "q", "more": "x" * 40})):
        app.leaf("search", {"openinference.span.kind": "RETRIEVER"} | hit)
    with pytest.raises(CaptureError, match="text was cut short"):
        read(app)


def test_a_chunk_that_is_a_piece_of_json_is_only_text(app):
    hit = {"retrieval.documents.0.document.id": "a", "retrieval.documents.0.document.content": '{"a": [1,'}
    app.leaf("search", {"openinference.span.kind": "RETRIEVER"} | hit)
    assert read(app).hits[0].text == '{"a": [1,'


def test_a_config_names_its_own_span_and_fields(app):
    app.search("q", "xyz")
    app.leaf("lookup", {"app.found": json.dumps([{"key": 7, "file": "a.pdf", "text": "Text."}])})
    capture = {"traces": {"spans": [{"name": "lookup", "hits": "app.found"}]}, "id": "$.key", "document": "$.file"}
    assert read(app, capture | {"mapIds": {"a.pdf": "a"}}).hits == (Hit("7", "a", "Text."),)


def test_an_array_of_ids_is_enough(app):
    app.leaf("lookup", {"app.ids": ["b", "a"]})
    assert read(app, {"traces": {"spans": [{"hits": "app.ids"}]}}).hits == (Hit("b"), Hit("a"))


def test_a_stage_is_picked_by_its_spans_name_and_is_no_search(app):
    app.search("q", "ab")
    app.leaf("pack", {"retrieval.documents.0.document.id": "a", "retrieval.documents.0.document.content": "The"})
    retrieval = read(app, {"stages": {"context": {"frame": "@.name == 'pack'"}}})
    assert (ids(retrieval.hits), retrieval.stages["context"]) == ("ab", (Hit("a", "a.md", "The"),))


def test_a_hit_outside_the_personas_scope_is_foreign_also_after_reranking(app):
    with app.chain("q"):
        app.search("q", "a", tenant="acme")
        app.search("q", "b", tenant="globex")
        app.rerank("ba")
    personas = {"acme": {"extraHTTPHeaders": {"x-user": "acme"}, "scope": {"rule": "@.metadata.tenant == 'acme'"}}}
    assert [hit.foreign for hit in read(app, persona="acme", personas=personas).hits] == [True, False]


def test_the_embedding_model_feeds_the_contract(app):
    with app.retriever("q", "a"):
        app.leaf("embed", {"embedding.model_name": "mini"})
    contract = {"expect": {"embeddingModel": "large"}}
    assert read(app, contract=contract).facts == {"embeddingModel": ("mini",)}


def test_tokens_are_summed_over_calls_but_not_over_the_spans_around_them(app):
    with app.span("agent", {"gen_ai.usage.input_tokens": 150, "gen_ai.usage.output_tokens": 15}):
        app.search("q", "a")
        app.leaf("llm", {"llm.token_count.prompt": 100, "llm.token_count.completion": 10})
        app.leaf("llm", {"langfuse.observation.usage_details": '{"input": 20, "output": 5, "input_cache_read": 30}'})
    assert read(app).usage == Usage(searches=1, tokens=165, input_tokens=150, cached_tokens=30)


def test_langfuses_counts_are_put_together_again(app):
    counts = {"input": 500, "input_cache_read": 400, "input_cache_creation": 100, "input_priority": 1000}
    counts |= {"output": 50, "output_reasoning": 850, "total": 1900}
    app.search("q", "a")
    app.leaf("llm", {"langfuse.observation.usage_details": json.dumps(counts)})
    assert read(app).usage == Usage(searches=1, tokens=1900, input_tokens=1000, cached_tokens=400)


def test_prompts_and_keys_are_not_kept(app):
    with app.span("llm", {"input.value": "a private prompt", "http.request.header.authorization": "a private key"}):
        app.leaf("POST", {"url.full": "https://user:private@model/chat?key=private"})
        app.search("q", "a")
    assert "private" not in repr(app.spans())
