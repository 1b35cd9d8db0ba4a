"""What a page shows while it waits is no answer."""

from recallwright.askers.browser.watching import AnswerWatch

WAITING = ["", "▍", "_", "Thinking", "🤔 thinking (3s)", "Searching the handbook...", "Denke nach…", "思考中…"]
ANSWERS = ["42", "No", "Working hours are 9 to 5.", "Well... it is 60 days.", "Thinking\nIt is 60 days."]


def test_only_an_answer_counts_as_one(browser):
    with browser.new_page() as page:
        page.set_content("<pre></pre>")
        watch, counted = AnswerWatch(page.locator("pre"), "pre"), []
        for text in (*WAITING, *ANSWERS):
            page.evaluate("text => document.querySelector('pre').textContent = text", text)
            counted += [text] if watch.appears(0) else []
    assert counted == ANSWERS
