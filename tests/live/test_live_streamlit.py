import pytest

from tests.live.frameworks import APPS, free_port, programs_of, serving

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    port = free_port()
    flags = [f"--server.port={port}", "--server.address=127.0.0.1", "--server.headless=true"]
    command = [programs_of("streamlit") / "streamlit", "run", APPS / "streamlit_app.py", *flags]
    with serving([*command, "--browser.gatherUsageStats=false"], port, tmp_path_factory.mktemp("streamlit")) as url:
        yield url


def test_the_preset_alone_captures_every_turn(suite, url):
    suite.configure(url, "streamlit")
    suite.expect_exact(20)


def test_init_recognises_the_page(suite, url):
    assert suite.init(url) == "streamlit"
    assert suite.read("goldsets/gold.json")["queue"][0]["shouldRetrieve"] == ["invoices.txt"]
