"""Builds and installs the C library, and uses the installed copy."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from ctypes import byref, c_char_p, c_double, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gradwood as gw
from samples import fit, loans, numbers, reviews, sales, shops

ROOT = Path(__file__).parents[1]
BAD_ARGUMENT, UNREADABLE_FILE, BAD_MODEL = 1, 2, 3
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's files")


def cmake(*arguments):
    subprocess.run([sys.executable, "-m", "cmake", *arguments], check=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("prefix")
    cmake("-S", ROOT, "-B", build, "-DCMAKE_INSTALL_LIBDIR=lib")
    cmake("--build", build, "--parallel", str(gw.build_info()["threads"]))
    cmake("--install", build, "--prefix", prefix)
    return prefix


@pytest.fixture(scope="module")
def library(prefix):
    library = ctypes.CDLL(prefix / "lib/libgradwood.so")
    library.gradwood_last_error.restype = c_char_p
    return library


def load(library, model):
    handle, content = c_void_p(), model._engine.to_bytes()
    assert library.gradwood_load_bytes(content, c_size_t(len(content)), byref(handle)) == 0
    return handle


def predict(library, handle, X, outputs=1, offsets=None):
    function = library.gradwood_predict_float if X.dtype == np.float32 else library.gradwood_predict
    out = np.zeros((len(X), outputs))
    pointer = None if offsets is None else offsets.ctypes
    status = function(
        handle, X.ctypes, *map(c_size_t, X.shape), pointer, 0, out.ctypes, c_size_t(out.size)
    )
    return out.squeeze() if status == 0 else (status, library.gradwood_last_error().decode())


@pytest.mark.parametrize("tool", ["cmake", "pkg-config"])
def test_the_example_builds_and_serves_from_several_threads(tool, prefix, tmp_path):
    if tool == "cmake":
        cmake("-S", ROOT / "examples/serve", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
        cmake("--build", tmp_path)
    elif shutil.which(tool):
        path = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
        flags = subprocess.check_output([tool, "--cflags", "--libs", "gradwood"], env=path).split()
        strict = ["-std=c99", "-Wall", "-Werror", "-pthread", f"-Wl,-rpath,{prefix}/lib"]
        subprocess.run(
            ["cc", ROOT / "examples/serve/serve.c", "-o", tmp_path / "serve", *strict, *flags],
            check=True,
        )
    else:
        pytest.skip("pkg-config is not installed")
    frame, y = shops()
    model = fit(frame, np.digitize(y, [0, 1]), objective="softmax")
    model.save(tmp_path / "m.gw")
    printed = subprocess.check_output(
        [tmp_path / "serve", tmp_path / "m.gw", "price=0.3", "till=größe", "shop=s7", "receipt=new"]
    )
    expected = model.predict({"price": 0.3, "till": "größe", "shop": "s7", "receipt": None})
    assert_array_equal([list(map(float, printed.split()))], expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("make", [gw.BoostedRegressor, gw.LinearRegressor])
def test_batches_give_python_s_bits(make, dtype, library):
    X, y = numbers(17_000)
    X[:, 2], X[::5, 0], X[::7, 1] = 10 * np.digitize(y, [-1, 0, 1]), np.nan, -999
    X = X.astype(dtype)
    model = make(categorical=[2], missing=-999).fit(X[:300], y[:300], offset=y[:300] / 2).model_
    X[-1, 2] = 5
    handle = load(library, model)
    assert_array_equal(predict(library, handle, X, offsets=y), model.predict(X, offset=y))
    assert "offsets" in predict(library, handle, X)[1]
    library.gradwood_free(handle)


def test_the_library_derives_features_as_python_does(library):
    (X, y), (texts, more) = sales(17_000, zone="Europe/Paris", every="3h"), reviews(17_000)
    X = X.assign(review=texts["review"].where(np.arange(17_000) % 9 > 0))
    model = gw.train(gw.Dataset(X[::8], (y + more)[::8]), n_estimators=20)
    assert min(model.importance("count").values()) > 0
    seconds = (X["when"] - X["when"][0]).dt.total_seconds() + X["when"][0].timestamp()
    cells, out = np.column_stack([X["price"], seconds, np.zeros(len(X))]), np.zeros(len(X))
    texts = (c_char_p * cells.size)()
    texts[2::3] = [x.encode() if isinstance(x, str) else None for x in X["review"]]
    handle, shape = load(library, model), map(c_size_t, cells.shape)
    arguments = (handle, cells.ctypes, texts, *shape, None, 0, out.ctypes, c_size_t(len(out)))
    assert library.gradwood_predict_text(*arguments) == 0
    assert_array_equal(out, model.predict(X))
    assert "gradwood_predict_text" in predict(library, handle, cells)[1]
    library.gradwood_free(handle)


def test_the_library_derives_pairs_as_python_does(library):
    X, y = loans()
    model = gw.train(
        gw.Dataset(X.fillna({"debt": -1}), y, missing=-1), preset="best", n_estimators=9
    )
    assert len(model._data.schema.derived) > 3
    cells = X.assign(bank=X["bank"].str[1:]).fillna({"debt": -1}).to_numpy(float)
    handle = load(library, model)
    assert_array_equal(np.ravel(predict(library, handle, cells.copy("C"))), model.predict(X))
    library.gradwood_free(handle)


def test_the_schema_reads_back(library):
    frame, y = shops()
    handle, name, count = (
        load(library, fit(frame, np.where(y > 0, "yes", "no"))),
        c_char_p(),
        c_size_t(),
    )
    library.gradwood_describe_feature(handle, c_size_t(2), byref(name), None, byref(count))
    assert (name.value, count.value) == (b"till", 3)
    library.gradwood_category_name(handle, c_size_t(2), c_size_t(2), byref(name))
    assert name.value.decode() == "größe"
    library.gradwood_class_name(handle, c_size_t(1), byref(name))
    assert (name.value, library.gradwood_output_count(handle)) == (b"yes", 1)


def test_a_mistake_is_a_status_with_a_message(library):
    handle, other = load(library, fit(*shops())), c_void_p(1)
    assert library.gradwood_load(b"none.gw", byref(other)) == UNREADABLE_FILE
    assert (other.value, b"none.gw" in library.gradwood_last_error()) == (None, True)
    assert library.gradwood_load_bytes(b"{}", c_size_t(2), byref(other)) == BAD_MODEL
    assert (
        library.gradwood_find_category(handle, c_size_t(0), b"a", byref(c_double())) == BAD_ARGUMENT
    )
    for model, X, outputs, cause in [
        (None, np.zeros((1, 4)), 1, "NULL"),
        (handle, np.zeros((1, 3)), 1, "takes 4"),
        (handle, np.zeros((1, 4)), 0, "room"),
        (handle, np.full((1, 4), 3.0), 1, "no category 3"),
    ]:
        status, message = predict(library, model, X, outputs)
        assert (status, cause in message) == (BAD_ARGUMENT, True)


def test_the_library_needs_neither_python_nor_openmp(prefix):
    needed = subprocess.check_output(["ldd", prefix / "lib/libgradwood.so"], text=True)
    assert "libc." in needed
    assert not any(name in needed for name in ("python", "omp"))


@pytest.mark.skipif(not list(Path("/usr/lib").glob("llvm-*/include/c++")), reason="it needs libc++")
def test_the_library_s_text_handling_compiles_with_libcxx():
    sources = sorted((ROOT / "cpp/capi").glob("*.cpp"))
    flags = ["-std=c++17", "-stdlib=libc++", "-fsyntax-only", '-DGRADWOOD_VERSION=""']
    subprocess.run(["clang++", *flags, "-I", ROOT / "cpp", *sources], check=True)


def test_the_manual_s_sample_predicts_as_python_does(prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/serving.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```(python|c)\n(.*?)```", page, re.DOTALL)
    samples, names = dict(reversed(blocks)), {}  # the first in each language
    exec(samples["python"], names)
    headers = "".join(f"#include <{name}.h>\n" for name in ("gradwood", "math", "stdio"))
    Path("main.c").write_text(f"{headers}int main(void) {{\n{samples['c']}}}\n")
    paths = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    subprocess.run(["cc", "main.c", *paths, "-lgradwood", "-o", "main"], check=True)
    assert float(subprocess.check_output("./main")) == names["price"]
