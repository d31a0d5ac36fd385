import enum
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Categories: TypeAlias = Sequence[int] | Sequence[float] | Sequence[str]

version: str
openmp: bool

def default_threads() -> int: ...
def cpu_quota(root: str, /) -> int: ...
def active_isa() -> str: ...
def supported_isas() -> list[str]: ...
def holdout_draws(count: int, seed: int, /) -> _Array: ...
def effect_folds(keys: _Array, seed: int, /) -> _Array: ...
def row_hashes(table: Table, threads: int, /) -> _Array: ...
def find_originals(table: Table, categories: _Array, labels: _Array, threads: int, /) -> _Array: ...
def value_ranges(table: Table, threads: int, /) -> list[tuple[float, float]]: ...
def float32_edge(values: _Array, /) -> _Array: ...
def respond(link: Link, margins: _Array, /) -> _Array: ...
def margin_of(link: Link, response: float, /) -> float: ...
def shuffled(rows: int, seed: int, epoch: int, /) -> _Array: ...
def linear_loss(
    encoder: Encoder,
    targets: Targets,
    objective: Objective,
    base: _Array,
    coefficients: _Array,
    threads: int,
    /,
) -> float: ...
def objective_names() -> list[str]: ...
def metric_names() -> list[str]: ...
def tree_method_names() -> list[str]: ...
def higher_is_better(metric: str, objective: Objective, /) -> bool: ...
def fit_text(
    texts: list[str],
    codes: _Array,
    targets: Targets,
    objective: Objective,
    folds: _Array,
    seed: int,
    threads: int,
    /,
) -> list[TextModel]: ...
def derive_from_text(
    models: Sequence[TextModel],
    choices: _Array | None,
    texts: list[str],
    codes: _Array,
    threads: int,
    /,
) -> _Array: ...
def text_hashes(texts: list[str], codes: _Array, /) -> _Array: ...
def word_counts(texts: list[str], codes: _Array, /) -> list[int]: ...

class CalendarPart(enum.Enum):
    TIME_OF_DAY = 0
    WEEKDAY = 1
    DAY_OF_MONTH = 2
    DAYS_LEFT_IN_MONTH = 3
    DAY_OF_YEAR = 4
    MONTH_AND_DAY = 5
    MONTH_AND_WEEKDAY = 6

class Calendar:
    parts: list[CalendarPart]
    transitions: list[float]
    offsets: list[float]
    def __init__(self, fields: tuple[list[CalendarPart], list[int], list[int]], /) -> None: ...
    def derive(self, seconds: _Array, threads: int, /) -> _Array: ...

class TextModel:
    scores: int
    words: list[str]
    common: int
    def fields(self) -> tuple[_Array, int, _Array, list[str], list[int]]: ...

class PairOperation(enum.Enum):
    DIFFERENCE = 0
    RATIO = 1
    PRODUCT = 2
    CATEGORIES = 3

class Pair:
    other: int
    categories: int
    def __init__(
        self, fields: tuple[PairOperation, int, float, list[int], list[int]], /
    ) -> None: ...
    def fields(self) -> tuple[PairOperation, int, float, list[int], list[int]]: ...
    def derive(self, first: _Array, second: _Array, threads: int, /) -> _Array: ...

class Kind(enum.Enum):
    NUMBER = 0
    CATEGORY = 1
    DATE = 2
    DURATION = 3
    TEXT = 4

class Link(enum.Enum):
    IDENTITY = 0
    LOGIT = 1
    SOFTMAX = 2
    LOG = 3
    SORTED = 4
    SHARES = 5
    MEAN_AND_SPREAD = 6

class Table:
    @staticmethod
    def dense(rows: int, columns: Sequence[tuple[_Array, float]], /) -> Table: ...
    @staticmethod
    def matrix(values: _Array, missing: float, /) -> Table: ...
    @staticmethod
    def sparse(
        row_starts: _Array, features: _Array, values: _Array, missing: float, absent: _Array, /
    ) -> Table: ...
    def column(self, feature: int, /) -> _Array: ...
    def select(self, rows: _Array, /) -> Table: ...
    @property
    def rows(self) -> int: ...

class Targets:
    def __init__(
        self,
        labels: _Array,
        weights: _Array | None,
        offsets: _Array | None,
        sources: _Array | None,
        order: _Array | None,
        starts: _Array | None,
        /,
    ) -> None: ...

class TrainingTable:
    def __init__(
        self,
        table: Table,
        weights: _Array | None,
        categories: _Array,
        max_bin: int | None,
        threads: int,
        /,
    ) -> None: ...
    @staticmethod
    def part(
        values: Table, whole: TrainingTable, rows: _Array, threads: int, /
    ) -> TrainingTable: ...
    @staticmethod
    def like(values: Table, other: TrainingTable, threads: int, /) -> TrainingTable: ...
    def cuts(self, feature: int, /) -> list[float]: ...

class Communicator:
    def __init__(
        self,
        add_up: Callable[[_Array], None],
        rank: int,
        count: int,
        own_rows: list[tuple[int, int]],
        /,
    ) -> None: ...

def pack_words(words: _Array, packed: _Array) -> int: ...
def add_packed(sums: _Array, packed: _Array) -> None: ...
def column_stats(table: Table, threads: int, /) -> _Array: ...
def fingerprints(
    table: Table, first: int, values: dict[int, list[int]], threads: int, /
) -> _Array: ...
def sample_share(rows: int, features: int, /) -> float: ...
def sampled_rows(first: int, count: int, share: float, /) -> _Array: ...
def is_sampled(rows: _Array, share: float, /) -> _Array: ...
def copy_rows(table: Table, rows: _Array, /) -> Any: ...
def cuts_of_sample(
    sample: Table,
    weights: _Array | None,
    heaviest: float,
    rows: int,
    stats: _Array,
    categories: _Array,
    max_bin: int,
    threads: int,
    /,
) -> list[list[float]]: ...
def bin_batches(
    tables: Callable[[], Iterable[Table]],
    own_rows: int,
    rows: int,
    stats: _Array,
    cuts: list[list[float]],
    categories: list[int],
    folder: bytes,
    page_bytes: int,
    threads: int,
    /,
) -> TrainingTable: ...

class QuantileSketch:
    def __init__(self, weights: dict[float, int], epsilon: float, /) -> None: ...
    def merged(self, other: QuantileSketch, /) -> QuantileSketch: ...
    def pruned(self, epsilon: float, /) -> QuantileSketch: ...
    def entries(self) -> list[tuple[float, int, int, int]]: ...

class ScanProbe:
    bounds: bool
    prefetches: bool
    @property
    def counts(self) -> tuple[int, int, int]: ...

class Forest:
    def __init__(self, base: Sequence[float], /) -> None: ...
    @property
    def base(self) -> list[float]: ...
    @property
    def rounds(self) -> int: ...
    @property
    def n_trees(self) -> int: ...
    @property
    def n_leaves(self) -> int: ...
    def tree(self, index: int, /) -> dict[str, Any]: ...
    def add_tree(self, fields: dict[str, Any], /) -> None: ...
    def head(self, rounds: int, /) -> Forest: ...
    def mapped(self, factors: list[float], base: list[float], /) -> Forest: ...
    def needed_categories(
        self, feature: int, categories: int, most: int, /
    ) -> list[int] | None: ...
    def follow_categories(self, feature: int, leaders: list[int], /) -> None: ...
    def recoded(self, feature: int, codes: _Array, categories: int, /) -> Forest: ...

class Model:
    def __init__(
        self,
        forest: Forest,
        coefficients: _Array,
        link: Link,
        features: Sequence[tuple[str, Kind, _Categories]],
        derived: Sequence[tuple[int, Calendar | TextModel | Pair]],
        named: bool,
        missing: float,
        classes: _Categories,
        needs_offsets: bool,
        calibration: tuple[list[float], list[float]],
        metadata: str,
        threads: int,
        /,
    ) -> None: ...
    @staticmethod
    def from_bytes(data: bytes, /) -> Model: ...
    def to_bytes(self) -> bytes: ...
    def coefficients(self) -> _Array: ...
    def derived(self) -> list[tuple[int, Calendar | TextModel | Pair]]: ...
    @property
    def is_linear(self) -> bool: ...
    @property
    def forest(self) -> Forest: ...
    @property
    def link(self) -> Link: ...
    @property
    def features(self) -> list[tuple[str, Kind, _Categories]]: ...
    @property
    def named(self) -> bool: ...
    @property
    def missing(self) -> float: ...
    @property
    def classes(self) -> _Categories: ...
    @property
    def needs_offsets(self) -> bool: ...
    @property
    def metadata(self) -> str: ...
    def predict(
        self, table: Table, offsets: _Array | None, rounds: int, as_margins: bool, threads: int, /
    ) -> _Array: ...
    def predict_row(self, cells: list[Any], as_margins: bool, /) -> _Array: ...
    def margins_by(self, table: Table, by_bitsets: bool, /) -> _Array: ...
    def find_leaves(self, table: Table, rounds: int, threads: int, /) -> _Array: ...
    def explain(self, table: Table, interactions: bool, threads: int, out: _Array, /) -> None: ...
    def explain_against(
        self, table: Table, others: Table, threads: int, out: _Array, /
    ) -> None: ...
    def calibration(self) -> tuple[_Array, _Array]: ...
    def importance(self) -> dict[str, list[float]]: ...

class LossSettings:
    keeps_spread_level: bool
    def __init__(
        self,
        classes: int,
        columns: int,
        quantiles: list[float],
        huber_deltas: list[float],
        tweedie_power: float,
        large_mean: float,
        /,
    ) -> None: ...

class Objective:
    @staticmethod
    def named(name: str, settings: LossSettings, /) -> Objective: ...
    @staticmethod
    def custom(
        function: Callable[[_Array], tuple[_Array, _Array]], settings: LossSettings, /
    ) -> Objective: ...
    @property
    def outputs(self) -> int: ...
    @property
    def link(self) -> Link: ...
    @property
    def metric(self) -> str: ...
    def check(self, targets: Targets, /) -> None: ...
    def derivatives(self, targets: Targets, margins: _Array, /) -> _Array: ...
    def score(self, metric: str, targets: Targets, responses: _Array, /) -> float: ...
    def best_spread_factor(self, targets: Targets, responses: _Array, /) -> float: ...
    def intercept(self, targets: Targets, threads: int, /) -> list[float]: ...

class RandomForest:
    def __init__(
        self,
        table: TrainingTable,
        targets: Targets,
        classes: int,
        growth: Any,
        bootstrap: bool,
        votes: bool,
        scores_out_of_bag: bool,
        seed: int,
        originals: _Array,
        class_chances: list[float],
        threads: int,
        /,
    ) -> None: ...
    def add_rounds(self, count: int, /) -> None: ...
    def mean(self, rounds: int, is_last: bool, /) -> Forest: ...
    def out_of_bag(self) -> _Array: ...

class TargetEncoder:
    def __init__(
        self,
        table: Table,
        categories: list[int],
        targets: Targets,
        objective: Objective,
        folds: _Array,
        threads: int,
        /,
    ) -> None: ...
    @property
    def sources(self) -> list[int]: ...
    @property
    def feature_outputs(self) -> list[tuple[int, int]]: ...
    def is_encoded(self, feature: int, /) -> bool: ...
    def encode(self, table: Table, folds: _Array | None, /) -> Table: ...
    def to_sets(self, forest: Forest, first: int, /) -> None: ...
    def to_thresholds(self, forest: Forest, /) -> bool: ...

def additive_model(
    table: TrainingTable,
    targets: Targets,
    objective: Objective,
    start: Forest,
    growth: Any,
    penalty: float,
    threads: int,
    peers: Communicator | None,
    /,
) -> Forest: ...

class Ensemble:
    def __init__(
        self,
        table: TrainingTable,
        targets: Targets,
        objective: Objective,
        start: Forest,
        boosters: Sequence[Any],
        seed: int,
        threads: int,
        peers: Communicator | None,
        original: Table | None,
        /,
    ) -> None: ...
    @staticmethod
    def boost(ensembles: list[Ensemble], rates: list[float], /) -> None: ...
    def watch(self, table: Table, targets: Targets, original: Table | None, /) -> None: ...
    def count_rows_in(self, served: TrainingTable, /) -> None: ...
    def rescale(self, trees: list[int], factor: float, /) -> None: ...
    def keep_only(self, rounds: int, /) -> None: ...
    @property
    def leaves(self) -> int: ...
    def score(self, watched: int, metric: str, /) -> float: ...
    def margins(self, watched: int, /) -> _Array: ...
    def responses(self, watched: int, /) -> _Array: ...
    def forest(self, rounds: int, /) -> Forest: ...

class Rule:
    def __init__(
        self,
        name: str,
        momentum: float,
        memory: float,
        epsilon: float,
        inside: bool,
        lookahead: float,
        /,
    ) -> None: ...
    @property
    def lookahead(self) -> float: ...
    @property
    def keeps(self) -> tuple[bool, bool]: ...
    def step(
        self,
        rate: float,
        count: int,
        weights: _Array,
        grads: _Array,
        velocity: _Array,
        squares: _Array,
        threads: int,
    ) -> None: ...

class Decay(enum.Enum):
    NONE = 0
    STEP = 1
    INVERSE_TIME = 2
    COSINE = 3

class Schedule:
    def __init__(
        self, decay: Decay, rate: float, warmup: int, period: int, amount: float, /
    ) -> None: ...
    def at(self, step: int, /) -> float: ...
    def rates(self, first: int, count: int, /) -> _Array: ...

class Terms:
    def __init__(self, features: Sequence[tuple[str, Kind, _Categories]], /) -> None: ...

class Encoder:
    @property
    def terms(self) -> int: ...

class TableEncoder(Encoder):
    def __init__(self, table: Table, terms: Terms, /) -> None: ...
    def moments(self, weights: _Array | None, threads: int, /) -> _Array: ...

class LeafEncoder(Encoder):
    def __init__(self, forest: Forest, leaves: _Array, /) -> None: ...
    def plus(self, base: _Array, coefficients: _Array, directions: list[int], /) -> Forest: ...
    def hold_monotone(self, coefficients: _Array, directions: list[int], /) -> None: ...

class Scaling:
    def __init__(
        self,
        scale: list[float],
        deviation: list[float],
        centre: list[float],
        unit: list[float],
        grad_unit: list[float],
        /,
    ) -> None: ...

class DescentParams:
    def __init__(
        self, rule: Rule, batch_size: int, reg_lambda: float, reg_alpha: float, seed: int, /
    ) -> None: ...

class Descent:
    def __init__(
        self,
        encoder: Encoder,
        targets: Targets,
        objective: Objective,
        base: _Array,
        coefficients: _Array,
        velocity: _Array,
        squares: _Array,
        scaling: Scaling,
        params: DescentParams,
        threads: int,
        /,
    ) -> None: ...
    def run_epoch(self, rates: _Array, epoch: int, steps: int, /) -> None: ...
    def watch(self, encoder: Encoder, targets: Targets, /) -> None: ...
    def score(self, watched: int, metric: str, /) -> float: ...
    def responses(self, watched: int, /) -> _Array: ...
