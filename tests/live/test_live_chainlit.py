import secrets

import pytest

from tests.live.apps.library import PASSWORD
from tests.live.frameworks import APPS, free_port, programs_of, serving

pytestmark = pytest.mark.live


def chainlit(folder, **env):
    port = free_port()
    command = [programs_of("chainlit") / "chainlit", "run", APPS / "chainlit_app.py", "--headless", "--port", port]
    return serving(command, port, folder, CHAINLIT_AUTH_SECRET=secrets.token_hex(), **env)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with chainlit(tmp_path_factory.mktemp("chainlit")) as url:
        yield url


@pytest.fixture(scope="module")
def guarded_url(tmp_path_factory):
    with chainlit(tmp_path_factory.mktemp("guarded"), GUARDED="1") as url:
        yield url


def test_the_preset_alone_captures_every_turn(suite, url):
    suite.configure(url, "chainlit")
    suite.expect_exact(20)


def test_init_signs_in_and_captures_every_turn_over_polling(suite, guarded_url):
    assert suite.init(guarded_url) == "chainlit"
    assert PASSWORD not in (suite.folder / "playwright.config.json").read_text()
    suite.expect_exact(20)


def test_init_alone_captures_every_turn(suite, url):
    assert suite.init(url) == "chainlit"
    suite.expect_exact(20)


def test_elements_give_every_hit_in_no_order(suite, url):
    suite.configure(url, "chainlit-elements")
    suite.expect_exact(20, arrange=sorted)


def test_init_with_only_the_url_gives_a_passing_first_run_despite_a_late_greeting(suite, tmp_path_factory):
    with chainlit(tmp_path_factory.mktemp("greeting"), GREETS="1.5") as url:
        suite.expect_first_run(url)
