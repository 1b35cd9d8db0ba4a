"""Reads SQuAD-format JSON. Each answer becomes a quote label on its article."""

import re
from typing import Any

from pydantic import ConfigDict

from recallwright.core.errors import RecallwrightError
from recallwright.core.models import Id, Record
from recallwright.core.quotes import holds_quote, normalise
from recallwright.core.validation import validate
from recallwright.core.wording import pluralize

# Chinese and Japanese have no spaces, so there a character stands for a word.
_WORD = re.compile(r"[\u3000-\u9fff\uff00-\uffef]|[^\s\u3000-\u9fff\uff00-\uffef]+")
_MOST_WORDS_ADDED = 30


class _Part(Record):
    model_config = ConfigDict(alias_generator=str)


class _Answer(_Part):
    text: str
    answer_start: int = 0


class _Question(_Part):
    id: Id | None = None
    question: str
    answers: tuple[_Answer, ...] = ()
    is_impossible: bool = False


class _Paragraph(_Part):
    context: str
    document_id: Id | None = None
    qas: tuple[_Question, ...]


class _Article(_Part):
    title: str | None = None
    paragraphs: tuple[_Paragraph, ...]


class _Squad(_Part):
    data: tuple[_Article, ...]


def is_squad(data: Any) -> bool:
    articles = data.get("data") if isinstance(data, dict) else None
    return isinstance(articles, list) and any(isinstance(each, dict) and "paragraphs" in each for each in articles)


def squad_entries(data: Any, name: str) -> tuple[list[tuple[str, Any]], list[str]]:
    """Returns each question with its place, spelt as in a gold set, and notes."""
    rows: list[tuple[str, Any]] = []
    widened = 0
    for article in validate(_Squad, data, name).data:
        whole = normalise(" ".join(dict.fromkeys(paragraph.context for paragraph in article.paragraphs)))
        for paragraph in article.paragraphs:
            document = article.title or paragraph.document_id
            for question in paragraph.qas:
                place = f"{name}, question {question.id or len(rows) + 1}"
                # "Impossible" says that this paragraph has no answer, not that the app should find nothing.
                answers = () if question.is_impossible else question.answers
                quotes = dict.fromkeys(_quote(answer, paragraph.context, whole, place) for answer in answers)
                widened += bool(quotes.keys() - {answer.text.strip() for answer in answers})
                options = [{"document": document or None, "quote": quote} for quote in quotes]
                labels = [{"anyOf": options}] if len(options) > 1 else options
                rows.append((place, {"id": question.id, "query": question.question, "mustRetrieve": labels}))
    notes = [f"{pluralize(widened, 'answer')} quoted with neighbouring words, to name one place in the article"]
    return rows, notes if widened else []


def _quote(answer: _Answer, context: str, article: str, place: str) -> str:
    """Grows the answer until it occurs once in the article. A bare "two" would be found in almost any chunk."""
    starts = [found.start() for found in re.finditer(f"(?={re.escape(answer.text)})", context)]
    if not starts or not answer.text.strip():
        raise RecallwrightError(f"{place}: the answer is not in its paragraph. Correct it, or remove it.")
    # An edit of the paragraph, or counting in bytes, moves the answer a little from where it is said to start.
    start = min(starts, key=lambda each: abs(each - answer.answer_start))
    end = start + len(answer.text)

    def names_one_place() -> bool:
        quote = normalise(context[start:end])
        return article.count(quote) == 1 and holds_quote(quote, [article])

    if not names_one_place():
        words = list(_WORD.finditer(context))
        starts = [word.start() for word in words if word.start() < start]
        ends = [word.end() for word in reversed(words) if word.end() > end]
        for turn in range(min(_MOST_WORDS_ADDED, len(starts) + len(ends))):
            # Staying inside the sentence keeps the quote in one chunk under most chunkers.
            closes = context[end - 1] in ".!?。！？"
            opens = context[:start].rstrip().endswith(tuple(".!?。！？"))
            if ends and (not starts or (opens if opens != closes else turn % 2 == 0)):
                end = ends.pop()
            else:
                start = starts.pop()
            if names_one_place():
                break
    return context[start:end].strip()
