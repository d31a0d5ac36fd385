"""First-order optimizers for any function, and learning-rate schedules for them and for trees."""

from gradwood._params.optimizers import (
    SGD,
    Adagrad,
    Adam,
    Momentum,
    Nesterov,
    Optimizer,
    RMSProp,
    State,
)
from gradwood._params.schedules import (
    Constant,
    CosineDecay,
    ExponentialDecay,
    InverseTimeDecay,
    Schedule,
    StepDecay,
)
from gradwood.optim._minimize import Result, minimize

__all__ = [
    "SGD",
    "Adagrad",
    "Adam",
    "Constant",
    "CosineDecay",
    "ExponentialDecay",
    "InverseTimeDecay",
    "Momentum",
    "Nesterov",
    "Optimizer",
    "RMSProp",
    "Result",
    "Schedule",
    "State",
    "StepDecay",
    "minimize",
]

# Pickles name these by their public path, which outlives any move of a file.
for _name in __all__:
    globals()[_name].__module__ = __name__
