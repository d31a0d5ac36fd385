"""A model in other programs' hands: ONNX Runtime by named columns, and MLflow."""

import json
import os
import socket
import subprocess
import sys
import time
from urllib.error import URLError
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradwood as gw
from samples import loans, sales


@pytest.mark.parametrize(
    "estimator",
    [
        gw.BoostedRegressor(n_estimators=9),
        gw.BoostedRegressor(n_estimators=9, preset="best"),
        gw.LinearRegressor(epochs=2),
    ],
    ids=["trees", "pairs", "linear"],
)
def test_onnx_takes_named_columns_and_strings(estimator, tmp_path):
    X, y = loans()
    X = X.rename(columns={"debt": "X"})
    model = estimator.fit(X, y).model_
    model.to_onnx(tmp_path / "m.onnx", "float64", inputs="columns")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert [each.name for each in session.get_inputs()] == list(X)
    X.loc[3, "bank"] = "a new bank"
    inputs = {name: X[[name]].to_numpy(float) for name in X if name != "bank"}
    [found] = session.run(["response"], inputs | {"bank": X[["bank"]].fillna("").to_numpy(object)})
    assert_allclose(found[:, 0], model.predict(X), atol=1e-9)


def test_a_column_may_not_have_an_output_s_name(tmp_path):
    X, y = loans(200)
    model = gw.train(gw.Dataset(X.rename(columns={"rate": "margin"}), y), n_estimators=2)
    with pytest.raises(ValueError, match="'margin'; rename"):
        model.to_onnx(tmp_path / "m.onnx", inputs="columns")


def answer_of(url, payload, server):
    request = Request(url, payload.encode(), {"Content-Type": "application/json"})
    while server.poll() is None:
        try:
            with build_opener(ProxyHandler({})).open(request) as reply:
                return json.load(reply)
        except URLError as error:
            if not isinstance(error.reason, ConnectionRefusedError):
                raise
        time.sleep(0.3)
    raise AssertionError("the server ended")


@pytest.mark.filterwarnings("ignore")  # MLflow's own
def test_mlflow_logs_loads_and_serves_an_estimator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow

    X, y = sales(600)
    X = X.assign(town=["Ash", "Birch", None] * 200)
    labels = np.where(y + X["town"].isna() > np.median(y), "high", "low")
    classifier = gw.BoostedClassifier(n_estimators=20).fit(X, labels)
    mlflow.set_tracking_uri(f"sqlite:///{tmp_path}/runs.db")
    logged = mlflow.sklearn.log_model(
        classifier,
        name="demand",
        signature=mlflow.models.infer_signature(X, classifier.predict(X)),
        serialization_format="cloudpickle",
        pip_requirements=["gradwood"],
    )
    loaded = mlflow.pyfunc.load_model(logged.model_uri)
    assert loaded.metadata.signature.inputs.input_names() == list(X)
    assert_array_equal(loaded.predict(X), classifier.predict(X))
    again = mlflow.sklearn.load_model(logged.model_uri)
    assert_array_equal(again.predict_proba(X), classifier.predict_proba(X))

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = f"-m mlflow models serve -m {logged.model_uri} -p {port} --env-manager local"
    environment = os.environ | {"PATH": f"{sys.prefix}/bin{os.pathsep}{os.environ['PATH']}"}
    rows = X.to_json(orient="records", date_format="iso", double_precision=15)
    with subprocess.Popen(
        [sys.executable, *command.split()], env=environment, process_group=0
    ) as server:
        try:
            url = f"http://127.0.0.1:{port}/invocations"
            served = answer_of(url, f'{{"dataframe_records": {rows}}}', server)
        finally:
            os.killpg(server.pid, 15)
    assert served["predictions"] == classifier.predict(X).tolist()
