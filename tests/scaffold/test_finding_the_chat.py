"""How init finds a chat's controls, on small pages in one browser."""

from pathlib import Path

import pytest

from recallwright.config.loading import build_config
from recallwright.scaffold.discover import visit
from recallwright.scaffold.discover.controls import answer_selector, find, find_all, find_box, texts_on
from recallwright.scaffold.discover.tour import describe_page
from recallwright.scaffold.discover.visit import NoChatError, Scout

QUESTION = "What is the refund window?"
ANSWER = "It is sixty days, for all plans."
CHAT = '<textarea id="chat" hidden></textarea>'
SHOW = 'onclick="chat.hidden = false; other.hidden = true"'


@pytest.fixture
def scout(page, monkeypatch):
    for wait in ("_LOADED", "_BEFORE_ENTERING", "_GIVE_UP", "_TO_TYPE_AGAIN"):
        monkeypatch.setattr(visit, wait, 0.0)

    def on(html):
        page.route("**/*", lambda route: route.fulfill(body=html, content_type="text/html; charset=utf-8"))
        settings = {"use": {"baseURL": "http://127.0.0.1"}, "chat": {"input": "*"}, "goldsets": ["g"]}
        return Scout(page, build_config(settings, Path("c.json")), {})

    return on


@pytest.mark.parametrize(
    ("html", "click"),
    [
        (f'<p id="other"></p><button {SHOW}>Get started →</button>', 'button:has-text("Get started →")'),
        (f'<input id="other" placeholder="Search"><a href="#" {SHOW}>Ask Acme</a>', 'a:has-text("Ask Acme")'),
        (f'<textarea id="other" name="message"></textarea><b role="tab" {SHOW}>Chat</b>', 'role=tab[name="Chat"]'),
    ],
)
def test_a_chat_that_is_one_click_away_is_reached(scout, html, click):
    looking = scout(html + CHAT)
    assert looking.open().selector == "#chat"
    assert looking.chat["setup"] == [{"click": click}]


def test_a_search_field_behind_an_earlier_tab_is_not_taken_for_the_chat(scout):
    tabs = f'<b role="tab" onclick="other.hidden = false">Graph</b> <b role="tab" {SHOW}>Try it</b>'
    looking = scout(f'<input id="other" placeholder="Search nodes" hidden>{tabs}{CHAT}')
    assert looking.open().selector == "#chat"
    assert looking.chat["setup"] == [{"click": 'role=tab[name="Try it"]'}]


def test_a_question_that_a_greeting_wiped_is_typed_again(scout, monkeypatch):
    monkeypatch.setattr(visit, "_AFTER_NOTHING", 0.5)
    ask = "fetch('/ask', {method: 'POST', body: q.value}).then(it => it.text())"
    looking = scout(f'<textarea id="q" oninput="go.disabled = false"></textarea><button id="go" onclick="{ask}">Send')
    box = looking.open()
    looking.type(box, QUESTION, {})
    looking.page.evaluate("q.value = ''; go.disabled = true")
    assert [each.body for each in looking.send(box, QUESTION, lambda _: []).heard] == [QUESTION]


def test_a_chat_in_plain_sight_gets_no_click(scout):
    looking = scout('<textarea id="chat"></textarea><button onclick="chat.remove()">Ask about refunds</button>')
    assert looking.open().selector == "#chat"
    assert "setup" not in looking.chat


def test_a_button_that_the_question_enables_sends_it(scout):
    looking = scout('<textarea oninput="go.disabled = false"></textarea><button id="go" disabled>Start</button>')
    looking.type(looking.open(), QUESTION, {})
    assert looking.chat["send"] == "#go"


def test_a_question_that_the_page_missed_is_typed_again(scout, monkeypatch):
    monkeypatch.setattr(visit, "_AFTER_NOTHING", 1.0)
    late = "q.value = ''; this.onclick = () => fetch('/ask', {method: 'POST', body: q.value}).then(it => it.text())"
    looking = scout(f'<textarea id="q"></textarea><button onclick="{late}">Send</button>')
    box = looking.open()
    looking.type(box, QUESTION, {})
    assert [each.body for each in looking.send(box, QUESTION, lambda _: []).heard] == [QUESTION]


def test_no_control_that_might_change_data_is_tried(page):
    labels = ["Delete chat", "Clear chat", "Start", "Start indexing", "Chat and subscribe", "Ask to delete my account"]
    page.set_content(
        "".join(f"<button>{label}</button>" for label in labels)
        + '<form><button>Start chat</button></form><b role="tab">Reset</b><a href="https://other.test/">Chat</a>'
        + '<button id="open">Open the assistant</button>'
    )
    assert [each.selector for each in find_all(page.main_frame, "entrance", most=20)] == ["#open"]


def test_a_page_with_no_chat_is_shown_to_the_user(scout, page, tmp_path):
    with pytest.raises(NoChatError):
        scout('<button id="go">Choose a workspace</button><textarea placeholder="Your feedback"></textarea>').open()

    said = " ".join(describe_page(page, tmp_path).split())
    assert "Choose a workspace #go" in said
    assert '"setup": [{"click"' in said
    assert (tmp_path / "recall-results" / "init.png").read_bytes().startswith(b"\x89PNG")


def test_clear_starts_a_new_chat_and_clearing_the_history_does_not(page):
    page.set_content("<button>Clear history</button><button>Clear all chats</button>")
    assert find(page.main_frame, "newChat") is None
    page.set_content("<button>Clear history</button><button>🗑️ Clear</button>")
    assert find(page.main_frame, "newChat").caption == "Clear"


def test_the_answer_is_told_from_the_question_and_the_sources(page):
    turns = {
        f'<p class="msg user">{QUESTION}</p><p class="msg bot">Yes.</p>': ".bot",
        f'<p class="prose mine">{QUESTION}</p><p class="prose">{ANSWER}</p>': ".prose:not(.mine)",
        f'<p id="a">{ANSWER}</p><ul class="sources"><li class="result">{ANSWER * 2}</ul>': "#a",
        f'<p class="prose">{QUESTION}</p><p class="prose">{ANSWER}</p>': None,
        f'<p>{QUESTION}</p><p class="error-message">Something went wrong, try again.</p>': None,
    }
    found = {}
    for turn in turns:
        page.set_content('<p class="bot">Hello, how can I help?</p><div id="log"></div><textarea></textarea>')
        before = texts_on(page.main_frame)
        page.evaluate("html => log.innerHTML = html", turn)
        found[turn] = answer_selector(find_box(page), QUESTION, before)
    assert found == turns
