import pytest

from recallwright.core.encoding import is_garbled

HONEST = ["you\u2019ll", "„groß“", "« café\u00a0»", "SÃO PAULO", "Âge", "naïve…", "привет", "退款政策", "Łódź i żółć"]


@pytest.mark.parametrize("text", [*HONEST, "plain", None])
def test_honest_text_is_not_garbled(text):
    assert not is_garbled(text)


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1"])
@pytest.mark.parametrize("text", HONEST)
def test_utf8_that_was_read_as_a_western_encoding_is_garbled(text, encoding):
    assert is_garbled(text.encode().decode(encoding, errors="ignore"))


def test_bytes_that_could_not_be_read_are_garbled():
    assert is_garbled("Gebühr".encode("cp1252").decode(errors="replace"))
