import json
from urllib.parse import quote, urlencode

import pytest

from recallwright.core.hits import Hit, Retrieval
from recallwright.core.secrets import Secrets, credentials_in

SECRET = 'pä ss"w/rd\\9'


@pytest.mark.parametrize(
    "spell", [str, repr, json.dumps, lambda v: quote(v, safe=""), quote, lambda v: urlencode({"": v})]
)
def test_a_secret_is_masked_however_it_is_escaped(spell):
    assert Secrets([SECRET]).mask(spell(SECRET)).strip("'\"=") == "[redacted]"


def test_a_secret_that_starts_with_another_is_masked_whole():
    assert Secrets(["token", "token-and-more"]).mask("token-and-more") == "[redacted]"


def test_very_short_values_and_what_the_gold_set_names_stay():
    secrets = Secrets(["on", "acme", "hunter22"], public="acme-contract")
    secrets.add(["later-token"])
    assert secrets.mask("on acme-contract hunter22 later-token") == "on acme-contract [redacted] [redacted]"


def test_no_part_of_a_retrieval_keeps_a_secret():
    hits = (Hit("id-hunter22", "doc?key=hunter22", "text hunter22", 0.5, foreign=True), Hit("plain"))
    texts = {"answer": "hunter22", "citations": ("hunter22",), "objection": "hunter22", "facts": {"f": ("hunter22",)}}
    masked = Secrets(["hunter22"]).redact(Retrieval(hits=hits, searches=(hits,), stages={"pool": hits}, **texts))
    assert "hunter22" not in masked.model_dump_json()
    assert masked.hits == (Hit("id-[redacted]", "doc?key=[redacted]", "text [redacted]", 0.5, True), Hit("plain"))


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("key sk-live-12…", "key [redacted]…"),
        ("'sk-li...567890' == 'x'", "'[redacted]...[redacted]' == 'x'"),
        ("wait... sk…", "wait... sk…"),
    ],
)
def test_what_is_left_of_a_secret_in_a_shortened_text_is_masked(text, masked):
    assert Secrets(["sk-live-1234567890"]).mask(text) == masked


def test_each_line_of_a_secret_is_masked_alone():
    assert Secrets(["first-line\nsecond-line"]).mask("log: second-line") == "log: [redacted]"


@pytest.mark.parametrize(
    ("name", "value", "secrets"),
    [
        ("OPENAI_API_KEY", "sk-0123", {"sk-0123"}),
        ("PGPASSWORD", "swordfish", {"swordfish"}),
        ("DATABASE_URL", "postgresql://app:p%40ss@db/rag", {"p%40ss", "p@ss"}),
        ("STORAGE", "AccountName=kb;AccountKey=a/b==;Port=1", {"a/b=="}),
        ("GIT_AUTHOR_NAME", "Maria", set()),
        ("TOKENIZERS_PARALLELISM", "false", set()),
        ("MAX_TOKENS", "4096", set()),
        ("SSH_AUTH_SOCK", "/tmp/agent.1", set()),
    ],
)
def test_which_variables_hold_a_credential(name, value, secrets):
    assert set(credentials_in([(name, value)])) == secrets


def test_a_word_that_is_a_password_in_the_environment_is_masked_but_renames_no_hit():
    hits = (Hit("postgres-guide", text="postgres"), Hit("sk-0123"))
    masked = Secrets(suspected=["postgres", "sk-0123"]).redact(Retrieval(hits=hits))
    assert masked.hits == (Hit("postgres-guide", text="[redacted]"), Hit("[redacted]"))


def test_the_credentials_in_a_url_are_masked_though_nobody_knew_them():
    masked = Secrets().mask("no route to redis://app:hunter22@cache, or to https://f.test/a?se=1&sig=f0f0.")
    assert masked == "no route to redis://app:[redacted]@cache, or to https://f.test/a?se=1&sig=[redacted]"
