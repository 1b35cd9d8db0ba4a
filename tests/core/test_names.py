import pytest

from recallwright.core.hits import Hit, Retrieval
from recallwright.core.labels import Target, rank_of
from recallwright.core.names import without_credentials
from recallwright.gate.baseline import Baseline, Entry
from tests.gating import gate, query

FILE = "https://files.test/hr/pay.pdf"
SENTENCE = "The Leeds office closes in March."


@pytest.mark.parametrize(
    ("link", "name"),
    [
        (f"{FILE}?sv=2024-11-04&se=2028-01-01&sp=r&spr=https&sig=a%2Bb#page=2", f"{FILE}#page=2"),
        (f"{FILE}?versionId=7&X-Amz-Credential=AK&X-Amz-Date=1&X-Amz-Signature=f0", f"{FILE}?versionId=7"),
        (f"{FILE}?Expires=1&Signature=f0&Key-Pair-Id=K", FILE),
        (f"{FILE}?alt=media&token=f0", f"{FILE}?alt=media"),
        ("/files/pay.pdf?access_token=f0", "/files/pay.pdf"),
        ("https://ana:f0@files.test/hr/pay.pdf", FILE),
        (f"{FILE}?policy=travel&sp=2&key=HR-7", f"{FILE}?policy=travel&sp=2&key=HR-7"),
        ("What does a=b mean?", "What does a=b mean?"),
    ],
)
def test_a_link_loses_its_credentials_and_keeps_what_names_the_document(link, name):
    assert (Hit(link).id, Hit("c", link).document, Target(document=link).document) == (name, name, name)


def test_documents_that_only_a_token_tells_apart_stay_apart():
    one, other = (without_credentials(f"https://files.test/get.php?token={each}") for each in ("first", "second"))
    assert one != other
    assert "first" not in one
    assert without_credentials(one) == one


def test_a_label_matches_a_link_that_was_signed_anew():
    assert rank_of(f"{FILE}?se=1&sig=old", [Hit("other"), Hit(f"{FILE}?se=2&sig=new")]) == 2


@pytest.mark.parametrize("text", [SENTENCE, "返金は14日以内", "Ana earns 90,000", "Leeds closes. See plan.pdf"])
def test_a_hit_that_is_named_by_its_text_gets_a_digest_and_answers_to_both(text):
    hit = Hit(text, text=text)
    assert hit.id.startswith("text:")
    assert (rank_of(hit.id, [hit]), rank_of(text, [hit]), rank_of(text + "!", [hit])) == (1, 1, None)


@pytest.mark.parametrize("name", ["refunds.md", "Refund policy 2024.pdf", "policy-refund-ent", "返金.pdf"])
def test_a_short_name_stays_readable(name):
    assert Hit(name, text=name).id == name


@pytest.mark.parametrize("wanted", [SENTENCE, "Refund policy"])
def test_a_baseline_that_names_hits_by_their_text_still_compares(wanted):
    asked, other = query("q", [wanted], floor=0), "The York office stays open all year."
    released = gate((asked, Retrieval(hits=(Hit(wanted), Hit(other)))))
    baseline = Baseline(queries=tuple(map(Entry.of, released.queries)))
    today = tuple(Hit(text, text=text) for text in (wanted, other))
    same = gate((asked, Retrieval(hits=today)), baseline=baseline)
    assert same.verdict == "pass"
    assert [hit.id for hit in same.queries[0].before.hits] == [hit.id for hit in today]
    assert gate((asked, Retrieval(hits=(today[1], Hit("new")))), baseline=baseline).verdict == "fail"
