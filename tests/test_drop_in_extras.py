"""The drop-in's dropout, survival, batches, files and dumps beside XGBoost's, and `install`."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradwood.xgboost as ours
from test_drop_in import CLASSES, SMALL, X, Y, assert_same

TIMES = np.exp(Y / 2)
KIND = np.arange(len(Y)) % 4
FRAME = pd.DataFrame(
    {"x": np.where(KIND, X[:, 0], np.nan), "kind": pd.Categorical(X[:, 1].astype(str))}
)


def trained(xgb, params, data, rounds=6):
    history = {}
    booster = xgb.train(
        SMALL | params,
        data,
        rounds,
        evals=[(data, "own")],
        evals_result=history,
        verbose_eval=False,
    )
    return booster.predict(data), history


@pytest.mark.filterwarnings("ignore:.*dart")  # XGBoost's, that the name is going
@pytest.mark.parametrize("normalize_type", ["tree", "forest"])
@pytest.mark.parametrize(
    ("y", "params"), [(Y, {}), (CLASSES, {"objective": "multi:softprob", "num_class": 3})]
)
def test_dropping_every_tree_gives_xgboost_s_model(normalize_type, y, params):
    if params and xgboost.__version__ < "3.4":
        pytest.skip("this XGBoost divides the rate by the classes when it weighs the trees")
    params = params | {"booster": "dart", "rate_drop": 1, "normalize_type": normalize_type}
    assert_same(lambda xgb: trained(xgb, params, xgb.DMatrix(X, y)))


@pytest.mark.filterwarnings("ignore:.*dart")
@pytest.mark.parametrize(
    "params",
    [
        {"rate_drop": 0.1},
        {"rate_drop": 0.3, "skip_drop": 0.5, "sample_type": "weighted"},
        {"one_drop": 1},
    ],
)
def test_random_dropout_learns_as_much_as_xgboost_s(params):
    def losses(xgb):
        dart = params | {"booster": "dart"}
        runs = (trained(xgb, dart | {"seed": i}, xgb.DMatrix(X, Y), 25) for i in range(12))
        return np.median([history["own"]["rmse"][-1] for _, history in runs])

    assert losses(ours) == pytest.approx(losses(xgboost), rel=0.04)
    predicted, history = trained(ours, params, ours.DMatrix(X, Y), 25)
    assert history["own"]["rmse"][-1] == pytest.approx(np.sqrt(np.mean((predicted - Y) ** 2)))
    assert (
        history["own"]["rmse"][-1] > trained(ours, {}, ours.DMatrix(X, Y), 25)[1]["own"]["rmse"][-1]
    )


@pytest.mark.parametrize("noise", ["normal", "logistic", "extreme"])
def test_failure_times(noise, tmp_path):
    def script(xgb):
        data = xgb.DMatrix(X, label_lower_bound=np.choose(KIND, [TIMES, TIMES, 0, TIMES / 2]))
        data.set_float_info("label_upper_bound", np.choose(KIND, [TIMES, np.inf, TIMES, TIMES]))
        params = {"objective": "survival:aft", "aft_loss_distribution": noise}
        params |= {"aft_loss_distribution_scale": 1.5}
        xgb.train(SMALL | params, data, 2).save_model(tmp_path / "m.json")
        loaded = xgboost.Booster(model_file=tmp_path / "m.json").predict(xgboost.DMatrix(X))
        metrics = {"eval_metric": ["aft-nloglik", "interval-regression-accuracy"]}
        return trained(xgb, params | metrics, data), loaded

    assert_same(script)


def test_cox_and_the_squared_log_error():
    def script(xgb):
        cox = {"objective": "survival:cox", "base_score": 1}
        logs = {"objective": "reg:squaredlogerror", "base_score": 1}
        data = xgb.DMatrix(X, TIMES * np.where(KIND, 1, -1))
        return trained(xgb, cox, data), trained(xgb, logs, xgb.DMatrix(X, TIMES))

    assert_same(script, 1e-3)


def test_feature_weights_are_chances():
    def script(xgb):
        data = xgb.DMatrix(X, Y, feature_weights=[0, 1, 3, 6])
        booster = xgb.train({"max_depth": 1, "colsample_bynode": 0.25, "eta": 1e-4}, data, 600)
        return [booster.get_score().get(f"f{i}", 0) / 600 for i in range(4)]

    assert_same(script, 0.06)


@pytest.mark.parametrize("table", [X, sparse.csr_matrix(X), FRAME], ids=type)
def test_batches_and_binary_files_give_the_whole_matrix(table, tmp_path):
    class Batches(ours.DataIter):
        def reset(self):
            self.left = [slice(700, None), slice(700)]

        def next(self, input_data):
            if rows := self.left and self.left.pop():
                input_data(data=table[rows], label=Y[rows], weight=1 + KIND[rows])
            return bool(rows)

    whole = ours.DMatrix(table, Y, weight=1 + KIND)
    whole.save_binary(tmp_path / "m.buffer")
    expected = trained(ours, {}, whole)[0]
    for matrix in (ours.QuantileDMatrix(Batches()), ours.DMatrix(tmp_path / "m.buffer")):
        assert_array_equal(trained(ours, {}, matrix)[0], expected)
    assert (whole.get_data() != xgboost.DMatrix(table, enable_categorical=True).get_data()).nnz == 0


def test_text_files(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"\xef\xbb\xbf1,2.5,\r\n0,,3\r\n")
    (tmp_path / "a.txt").write_text("1 1:2.5\n0 2:3\n")
    for uri in ("a.csv?format=csv&label_column=0", "a.txt?indexing_mode=1&format=libsvm"):
        matrix = ours.DMatrix(f"{tmp_path}/{uri}")
        assert matrix.get_data().toarray().tolist() == [[2.5, 0], [0, 3]]
        assert (matrix.num_nonmissing(), matrix.get_label().tolist()) == (2, [1, 0])


def test_dumps_follow_a_feature_map(tmp_path):
    (tmp_path / "map.txt").write_text('0\tage\tint\n1\tsay"x"\tq\n2\thas\ti\n3\tlast\tq\n')
    cells = np.column_stack([X[:, :2], np.where(X[:, 2] > 5, 1, np.nan), X[:, 3]])
    xgboost.train(SMALL, xgboost.DMatrix(cells, Y), 3).save_model(tmp_path / "m.json")
    mine, theirs = (x.Booster(model_file=tmp_path / "m.json") for x in (ours, xgboost))
    found, expected = ("".join(x.get_dump(tmp_path / "map.txt")).split() for x in (mine, theirs))
    assert found == expected
    assert mine.get_score(tmp_path / "map.txt") == theirs.get_score(tmp_path / "map.txt")
    pd.testing.assert_frame_equal(*(x.get_split_value_histogram("f0") for x in (mine, theirs)))
    source = ours.to_graphviz(mine, fmap=tmp_path / "map.txt", rankdir="LR").source
    assert source.count("->") == len(mine.get_dump()[0].splitlines()) - 1
    assert r'label="say\"x\"<' in source


def test_a_stray_parameter_is_a_warning():
    with pytest.warns(UserWarning, match='"max_dept" } are not used.*max_depth'):
        booster = ours.train({"max_dept": 2}, ours.DMatrix(X, Y), 2)
    assert booster.get_dump() == ours.train({}, ours.DMatrix(X, Y), 2).get_dump()


def test_cv_takes_a_set_of_metrics_and_a_function_to_prepare_folds():
    def script(xgb):
        def prepare(fitted, held, params):
            return fitted, held, params | {"eta": 0.5}

        options = {"metrics": {"mae"}, "fpreproc": prepare, "as_pandas": False, "shuffle": False}
        return xgb.cv(SMALL, xgb.DMatrix(X, Y), 3, **options)

    assert_same(script, 2e-3)


SCRIPT = """
import json
import gradwood.xgboost
gradwood.xgboost.install()

import numpy as np, optuna, shap, xgboost as xgb
from optuna_integration import XGBoostPruningCallback
from xgboost.sklearn import XGBClassifier

X = np.random.default_rng(0).normal(size=(400, 3))
model = XGBClassifier(n_estimators=5).fit(X, X[:, 0] > X[:, 1])
errors = [
    float(abs(x.values.sum(axis=1) + x.base_values - model.predict(X, output_margin=True)).max())
    for x in (shap.TreeExplainer(model)(X), shap.TreeExplainer(model.get_booster(), X[:50])(X))
]

def loss(trial):
    data, params = xgb.DMatrix(X, X[:, 0]), {"eta": 0.001 if trial.number else 0.5}
    if trial.number == 2:
        xgb.cv(params, data, callbacks=[XGBoostPruningCallback(trial, "test-rmse")])
    pruning = XGBoostPruningCallback(trial, "a-rmse")
    xgb.train(params, data, evals=[(data, "a")], callbacks=[pruning])
    return 0

study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_startup_trials=1))
study.optimize(loss, 3)
print(json.dumps([type(model).__module__, max(errors), [x.state.name for x in study.trials]]))
"""


def test_after_install_shap_and_optuna_take_it_for_xgboost():
    pytest.importorskip("shap", "0.50")  # the first to read the models of XGBoost 3.1
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    module, error, states = json.loads(printed.splitlines()[-1])
    assert (module, states) == ("gradwood.xgboost.sklearn", ["COMPLETE", "PRUNED", "PRUNED"])
    assert_allclose(error, 0, atol=1e-5)
    with pytest.raises(RuntimeError, match="imported already"):
        ours.install()


def test_a_frame_s_categories_may_be_any_whole_numbers():
    frame = pd.DataFrame({"x": X[:, 0], "kind": pd.Categorical(X[:, 1].astype(int) % 3 * 10 + 5)})

    def script(xgb):
        booster = xgb.train(SMALL, xgb.DMatrix(frame, Y, enable_categorical=True), 4)
        later = frame.assign(kind=frame["kind"].cat.reorder_categories([25, 5, 15]))
        types = booster.get_categories()
        return booster.predict(xgb.DMatrix(later, feature_types=types, enable_categorical=True))

    assert_same(script)


def test_a_script_for_a_gpu_runs_on_the_cpu():
    with pytest.warns(UserWarning, match="on the CPU"):
        booster = ours.train({"device": "cuda"}, ours.DMatrix(X, Y), 2)
    assert booster.get_dump() == ours.train({}, ours.DMatrix(X, Y), 2).get_dump()
