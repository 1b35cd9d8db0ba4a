"""Changes that show when a run's hits are laid beside the baseline's. They need no stage and no index."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from math import isclose

from recallwright.core.hits import Hit, Hits
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.result import Owner, QueryResult
from recallwright.gate.statistics import mean
from recallwright.triage.cause import Cause, Results

MOST = 0.8
_FEWEST_QUERIES = 3
_FEWEST_SCORES = 10
# A baseline keeps four digits of a score.
_SAME_SCORE = 0.005
_CHECK_EMBEDDER = (
    "Check the embedding model of the queries and of the index: its name, dimensions and prompt. "
    "If a model rewrites the queries, set gate.noisy."
)


@dataclass(frozen=True)
class Shifts:
    asked: Results
    """Every measured query that has labels."""
    lost: Results

    def of_the_lists(self) -> Iterator[Cause]:
        """Yields the causes that the shape of the lists shows, the plainest first."""
        asked, pairs = self.asked, self._pairs
        empty = [each for each in self.lost if not each.hits]
        if empty and (count := sum(not each.hits for each in asked)) >= MOST * len(asked):
            seen = f"the app returned no hits for {count:,} of {pluralize(len(asked), 'query')}"
            advice = "Check the minimum score and the filters, and that the index is not empty."
            yield Cause("no hits", "first-stage", seen, advice, empty)
        lists = {tuple(hit.source for hit in each.retrieval.top(each.gold.k)) for each in asked}
        if len(lists) == 1 and len({each.gold.query for each in asked}) >= _FEWEST_QUERIES and asked[0].hits:
            advice = "Check that the question reaches the retriever, and that nothing caches or zeroes its vector."
            yield self._cause("same hits", "first-stage", f"all {len(asked):,} questions got the same hits", advice)
        if moved := self._misattributed():
            advice = "Check how each hit gets its source: the chunks' metadata, the app's reply and capture.document."
            yield self._cause("wrong sources", "ingestion", moved, advice)
        if self._scores_now_rise():
            advice = "Check the direction of the sort. If these scores are distances, look for another cause."
            yield self._cause("worst first", "ranking", "scores now rise with rank", advice)
        now, then = (max((len(pair[side]) for pair in pairs), default=0) for side in (1, 0))
        shortened = sum(len(after) == now < len(before) for before, after in pairs)
        if shortened >= max(_FEWEST_QUERIES, MOST * len(pairs)) and now < max(each.gold.k for each in self.lost):
            seen = f"the app returns {pluralize(now, 'hit')}, and returned {then} in the baseline"
            yield self._cause("fewer hits", "ranking", seen, "Check the app's top-k, and the reranker's.")

    def of_the_scores(self) -> Iterator[Cause]:
        """Yields what follows where a chunk has another score for the same question: one of two vectors changed."""
        moves = self._score_moves
        if sum(map(len, moves.values())) < _FEWEST_SCORES:
            overlaps = [each.overlap for each in self.asked if each.overlap is not None]
            if len(overlaps) >= _FEWEST_QUERIES and (overlap := mean(overlaps) or 0) <= 1 - MOST:
                seen = f"only {overlap:.0%} of the baseline's top hits came back"
                yield self._cause("another embedder", "first-stage", seen, _CHECK_EMBEDDER)
            return
        changed = [name for name, each in moves.items() if _share_moved(each) > 1 - MOST]
        steady = [name for name, each in moves.items() if not any(each)]
        if (share := _share_moved([move for each in moves.values() for move in each])) >= MOST:
            seen = f"{share:.0%} of the chunks that came back again have another score for the same question"
            yield self._cause("another embedder", "first-stage", seen, _CHECK_EMBEDDER)
        elif changed and len(steady) >= (1 - MOST) * len(moves) and (members := self._about(changed)):
            directions = [move > 0 for name in changed for move in moves[name] if move]
            seen = f"{pluralize(len(changed), 'document')} now score differently, and {len(steady):,} as before: "
            seen += join_first(sorted(changed), 3)
            # A vector from another model is further from most questions. Moves both ways can be an edit or a model.
            if len(directions) >= _FEWEST_SCORES and not 1 - MOST < (mean(directions) or 0) < MOST:
                advice = "Check that every chunk is embedded with the queries' model. `recallwright audit` can tell."
                yield Cause("mixed embeddings", "ingestion", seen, advice, members)
            else:
                advice = "Check their text in the index, and the model that embedded it. `recallwright audit` can tell."
                yield Cause("re-indexed documents", "ingestion", seen, advice, members)

    def of_the_order(self) -> Iterator[Cause]:
        """Yields the cause where the same chunks come back in an order that has little to do with the baseline's."""
        kept = []
        for before, after in self._pairs:
            places = {hit.id: at for at, hit in enumerate(after)}
            kept += [one < other for one, other in combinations([places[h.id] for h in before if h.id in places], 2)]
        if len(kept) >= _FEWEST_SCORES and (share := mean(kept) or 0) <= 0.6:
            seen = f"of the chunks that came back again, {1 - share:.0%} of the pairs have swapped places"
            yield self._cause("reordered", "ranking", seen, "Check the reranker and the fusion weights.")

    def of_the_search(self) -> Iterator[Cause]:
        """Yields the cause where the vectors are as they were, and the search no longer reaches the best chunks."""
        moves = [move for each in self._score_moves.values() for move in each]
        if len(moves) < _FEWEST_SCORES or any(moves):
            return
        # Where scores are distances, a worse chunk has a higher one.
        sign = -1 if sum(_direction(before) for before, _ in self._pairs) > len(self._pairs) / 2 else 1
        swaps = [(_mean_score(before, after), _mean_score(after, before)) for before, after in self._pairs]
        worse = [came is None or sign * came < sign * went for went, came in swaps if went is not None]
        if sum(worse) >= max(_FEWEST_QUERIES, len(swaps) / 20, MOST * len(worse)):
            seen = f"scores are unchanged, yet in {pluralize(sum(worse), 'query')} good chunks gave way to worse ones"
            advice = "Check the filters, the distance metric, the ANN search effort, and what was deleted."
            yield self._cause("missed candidates", "first-stage", seen, advice)

    def _cause(self, name: str, owner: Owner, seen: str, advice: str) -> Cause:
        return Cause(name, owner, seen, advice, self.lost)

    @cached_property
    def _pairs(self) -> list[tuple[Hits, Hits]]:
        return [(each.before.hits, each.hits) for each in self.asked if each.before and each.before.hits and each.hits]

    @cached_property
    def _score_moves(self) -> dict[str, list[float]]:
        """Lists by document how the score of each chunk moved, over the questions that got it both times."""
        moves = defaultdict(list)
        for before, after in self._pairs:
            scores = {hit.id: hit.score for hit in before}
            for hit in after:
                if hit.score is not None and (then := scores.get(hit.id)) is not None:
                    moves[hit.source].append(0 if isclose(hit.score, then, rel_tol=_SAME_SCORE) else hit.score - then)
        # A score that only spells the rank, as after rank fusion, says nothing of the vectors.
        scored = [hit.score for before, _ in self._pairs for hit in before if hit.score is not None]
        return moves if len(set(scored)) > min(len(scored) / 4, 500) else {}

    def _about(self, documents: Sequence[str]) -> Results:
        """Returns the lost queries, if most of them had one of these documents where their label was."""
        named = set(documents)

        def had_one(result: QueryResult) -> bool:
            places = zip(result.before.ranks, result.ranks, strict=True) if result.before else ()
            hits = result.before.hits if result.before else ()
            return any(
                then and then != now and hits[then - 1 : then] and hits[then - 1].source in named
                for then, now in places
            )

        return self.lost if sum(map(had_one, self.lost)) >= len(self.lost) / 2 else []

    def _misattributed(self) -> str | None:
        """Gives an example, where most chunks name another document than they did in the baseline."""
        homes = {(hit.id, hit.source) for before, _ in self._pairs for hit in before}
        then = dict(homes)
        again = [hit for _, after in self._pairs for hit in after if hit.id in then]
        moved = [hit for hit in again if hit.source != then[hit.id]]
        # Ids that had several documents in the baseline are positions, and tell nothing.
        if len(then) < len(homes) or len(moved) < max(_FEWEST_SCORES, len(again) / 2):
            return None
        return f"chunks name other documents than before: {moved[0].id} has {moved[0].source}, not {then[moved[0].id]}"

    def _scores_now_rise(self) -> bool:
        now = [_direction(each.hits) for each in self.asked if each.retrieval.ordered]
        then = [_direction(before) for before, _ in self._pairs]
        rises = now.count(1) >= max(_FEWEST_QUERIES, MOST * len(self.asked))
        # Without the baseline's scores, these may always have been distances. Only a collapse speaks against that.
        return rises and bool(then) and (-1 in then if any(then) else len(self.lost) >= len(self.asked) / 2)


def _mean_score(hits: Hits, others: Hits) -> float | None:
    """Gives the mean score of the hits that the other list lacks."""
    shared = {hit.id for hit in others}
    return mean([hit.score for hit in hits if hit.id not in shared and hit.score is not None])


def _share_moved(moves: Sequence[float]) -> float:
    return sum(map(bool, moves)) / len(moves)


def _direction(hits: Sequence[Hit]) -> int:
    """Gives 1 where scores only rise with rank, -1 where they only fall, and otherwise 0."""
    steps = [two - one for one, two in pairwise(hit.score for hit in hits if hit.score is not None) if two != one]
    return 0 if len(steps) < 2 else 1 if min(steps) > 0 else -1 if max(steps) < 0 else 0
