import random

from recallwright.audit.stretches import Stretches


def readings(text, optional, place):
    """Spells out every way to read the text from a place, letter by letter."""
    yield ""
    if place < len(text):
        yield from (text[place] + rest for rest in readings(text, optional, place + 1))
    for start, end in optional:
        if start == place:
            yield from readings(text, optional, end)


def test_a_chunk_is_found_exactly_if_the_text_can_be_read_so():
    rng, outcomes = random.Random(1), set()
    for _ in range(30):
        text = "".join(rng.choices("ab", weights=(9, 1), k=40))
        optional = sorted({(start := rng.randrange(1, 37), start + rng.randint(1, 3)) for _ in range(5)})
        possible = {each for place in range(len(text)) for each in readings(text, optional, place)}
        stretches = Stretches(text, optional)
        for _ in range(60):
            chunk = "".join(rng.choices("ab", weights=(9, 1), k=rng.randint(1, 25)))
            assert bool(stretches.find(chunk)) == (chunk in possible), (text, optional, chunk)
            outcomes.add((chunk in possible, chunk in text))
    assert outcomes == {(True, True), (True, False), (False, False)}


def test_rows_that_begin_alike_are_not_each_tried_for_every_chunk(monkeypatch):
    rows = [f"productcode{number:04}" for number in range(300)]
    text = "".join(f"{row[:7]}bb{row[7:]}" for row in rows)
    stretches = Stretches(text, [(start, start + 2) for start in range(7, len(text), 17)])
    tried, follow = [], stretches._follow
    monkeypatch.setattr(stretches, "_follow", lambda *args: tried.append(args) or follow(*args))
    assert all(stretches.find(row) for row in rows)
    assert len(tried) < 10 * len(rows)
