"""A fit of boosted trees with nothing left to choose."""

from dataclasses import dataclass, replace

from gradwood._boosting.training_data import TrainingData
from gradwood._fit.loop import Callbacks
from gradwood._fit.validation import Problem
from gradwood._model.data import ModelData
from gradwood._model.metadata import Metadata
from gradwood._params.resolved import BoostParams
from gradwood._types import History


@dataclass(frozen=True)
class Plan:
    problem: Problem
    params: BoostParams
    start: ModelData | None  # an init_model, or the trees of `pilot_rounds`
    rounds: range
    callbacks: Callbacks
    was_piloted: bool = False
    measured: History | None = None  # by the pilot runs, for rounds that train on all the rows
    prepared: TrainingData | None = None  # by the pilot runs, if it serves again

    def annotate(self, metadata: Metadata) -> Metadata:
        """With what a model needs for `expected_loss`, and to be finished after an interruption."""
        return replace(
            metadata,
            validated_on=self.problem.validated_on or next(iter(self.measured or ()), None),
            planned_rounds=self.rounds.stop if self.was_piloted else None,
            was_planned_on_valid=self.was_piloted and self.problem.has_valid,
        )
