"""How many errors 500 labels remove when `reach review` chooses the rows, against random rows."""

import argparse
import random
import statistics
from pathlib import Path

from benchmarks.datasets import DATA, Row, model_for, registry_from, rows
from reach_cli.core.decision import NO_AGENT, RoutingContext
from reach_cli.offline.logs import LogRow
from reach_cli.offline.review.review import review_log
from reach_cli.routing.build import build_router, open_encoder
from reach_cli.routing.encoders.memo import MemoEncoder
from reach_cli.routing.router import Router

SETS = ("clinc150", "banking77", "massive_zh")
ROUNDS, ROWS_A_ROUND, RANDOM_DRAWS = 5, 100, 5


def errors(router: Router, asked: list[Row]) -> int:
    """Rows whose best candidate does not have the expected capability."""
    scores = router.score([row["query"] for row in asked])
    best = (router.rank(each, RoutingContext())[0].capability for each in scores)
    return sum(found != row["expected_capability"] for found, row in zip(best, asked, strict=True))


def measure(name: str, split: str, data: Path) -> float:
    start, model = rows(name, "train_10", data), model_for(name)
    known = {row["query"] for row in start}
    traffic = [row for row in rows(name, "train", data) if row["query"] not in known]
    asked = [row for row in rows(name, split, data) if row["expected_agent"] != NO_AGENT]
    encoder = MemoEncoder(open_encoder(registry_from(start, model)))

    def taught(labelled: list[Row]) -> Router:
        return build_router(registry_from(start + labelled, model), encoder=encoder, cache=False)

    router = taught([])
    before = errors(router, asked)
    draws = (random.Random(n).sample(traffic, ROUNDS * ROWS_A_ROUND) for n in range(RANDOM_DRAWS))
    by_chance = statistics.mean(errors(taught(drawn), asked) for drawn in draws)
    unlabelled = [LogRow(row["query"], number=number) for number, row in enumerate(traffic)]
    labelled: list[Row] = []
    for _ in range(ROUNDS):
        review = review_log(router, unlabelled, ROWS_A_ROUND, (row["query"] for row in labelled))
        labelled += [traffic[item.row.number] for item in review.items]
        router = taught(labelled)
    after = errors(router, asked)
    ratio = (before - after) / (before - by_chance)
    print(f"| {name} | {len(asked):,} | {before} | {by_chance:.0f} | {after} | {ratio:.2f}x |")
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--data", type=Path, default=DATA)
    options = parser.parse_args()
    print("| Set | Rows | Errors at the start | After random | After review | Ratio of the cuts |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios = [measure(name, options.split, options.data) for name in options.sets]
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
