"""How much each preset spends on the same steps. The figures were fitted to real tables."""

import math
from dataclasses import dataclass, replace

from gradwood._params.ensemble import Member, Members

FIRM, _LOOSE = 2.5, 0.25  # penalties of an additive start
_FULL_WORK, _LEAST_SHARE = 400_000, 0.45


@dataclass(frozen=True, kw_only=True)
class Effort:
    """A cost is of trees, as `auto.cost_of_round` has it, and so the same on every machine."""

    # The pilot runs: on an ordinary table, on one with much work, and on a large one.
    candidates: tuple[list[Members], list[Members], list[Members]]
    vectors: list[Members]  # for many outputs
    for_few_classes: tuple[
        str, int
    ]  # the type that gives way to "vector_coarse", under so many rows
    rate: float
    rounds: int
    patience: int
    folds: tuple[tuple[int, int], ...]  # under so many rows, so many of five; or else one
    pilot_cost: float  # for each output

    # The final rounds.
    slower: tuple[float, float]  # than the pilot runs, at least and at most
    heavy_cost: float  # from which they take longer steps
    free_cost: float  # of the pilot runs' trees, up to which a booster need not earn its size

    tries_neighbours: bool = False  # the leading pilot run with other settings
    bags: bool = False
    derives_pairs: bool = False

    def for_work(self, work: int) -> "Effort":
        """A tree's cost hardly falls with the table's size, but the time that people allow does."""
        share = min(max((work / _FULL_WORK) ** 0.25, _LEAST_SHARE), 1)
        return replace(
            self,
            pilot_cost=share * self.pilot_cost,
            heavy_cost=share * self.heavy_cost,
            free_cost=share * self.free_cost,
        )

    @property
    def compares(self) -> bool:
        """Or else its one ensemble has no other rival than the type "plain"."""
        return len(self.candidates[0]) > 1


def alone(*types: str) -> list[Members]:
    return [(Member(each),) for each in types]


def _each(*members: Member) -> list[Members]:
    return [(each,) for each in members]


def _together(*members: Member) -> list[Members]:
    return [tuple(replace(each, weight=1 / len(members)) for each in members)]


_DEEP, _COARSE, _RANDOM = Member("deep"), Member("coarse"), Member("random")
_MEDIUM, _SYMMETRIC = (Member.of(x, additive_penalty=FIRM) for x in ("medium", "symmetric"))
# They have the same start, so that the trees decide which of the two is better.
_SHALLOW, _VECTOR_SHALLOW = (
    Member.of(x, additive_penalty=_LOOSE) for x in ("shallow", "vector_shallow")
)


_FAST = Effort(
    candidates=(
        _together(Member("medium"), _SYMMETRIC),
        _together(Member("medium"), _SYMMETRIC),
        alone("medium"),
    ),
    vectors=alone("vector_coarse"),
    for_few_classes=("medium", 2_500),
    rate=0.25,
    rounds=100,
    patience=10,
    folds=((2_500, 2),),
    pilot_cost=math.inf,
    slower=(1.2, 2.0),
    heavy_cost=550_000,
    free_cost=math.inf,
)
_AUTO = Effort(
    candidates=(
        _each(_DEEP, _MEDIUM, _SHALLOW, _SYMMETRIC, _COARSE, _RANDOM),
        _each(_DEEP, _SHALLOW, _COARSE),
        alone("deep", "symmetric"),
    ),
    vectors=_each(Member("vector"), _VECTOR_SHALLOW, Member("vector_coarse")),
    for_few_classes=("coarse", 10_000),
    rate=0.2,
    rounds=150,
    patience=12,
    folds=((600, 5), (2_500, 3), (10_000, 2)),
    pilot_cost=1_100_000,
    slower=(1.1, 3.0),
    heavy_cost=1_300_000,
    free_cost=400_000,
)
_BEST = Effort(
    candidates=(
        [*_AUTO.candidates[0], *_each(Member.of("coarse", max_depth=8, additive_penalty=10.0))],
        _AUTO.candidates[0],
        alone("deep", "medium", "symmetric", "coarse"),
    ),
    vectors=[*_AUTO.vectors, *alone("vector_symmetric")],
    for_few_classes=_AUTO.for_few_classes,
    rate=0.17,
    rounds=250,
    patience=17,
    folds=((1_500, 5), (4_000, 3), (25_000, 2)),
    pilot_cost=2_300_000,
    slower=(1.1, 4.0),
    heavy_cost=2_300_000,
    free_cost=900_000,
    tries_neighbours=True,
    bags=True,
    derives_pairs=True,
)
EFFORTS = {"plain": _AUTO, "fast": _FAST, "auto": _AUTO, "best": _BEST}
