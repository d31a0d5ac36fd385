"""The source's shape: folders in layers, and modules that keep to themselves."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

ENGINE = Path(__file__).parents[1] / "cpp"
PACKAGE = Path(__file__).parents[1] / "python" / "gradwood"

# A folder may include only those before it. Nothing up to `capi` knows about training.
ENGINE_LAYERS = """
core simd data binning model derive predict explain capi
objective metric optim grow hist exact bagging encode additive linear train bindings
""".split()  # noqa: SIM905

# The same for imports, also those inside functions. `__init__` is the package's public face.
PACKAGE_LAYERS = """
_core _types _atomic _threads _warn _extras _build_info
_params _table _data _model _files _interchange callbacks
_fit _boosting _forest _linear _presets _posthoc
_api _old_pickles _estimators plot optim __init__ shap xgboost dask _cli __main__
""".split()  # noqa: SIM905

MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_bytes())
    for path in sorted(PACKAGE.rglob("*.py"))
}


def includes(folder):
    texts = (path.read_text(encoding="utf-8") for path in (ENGINE / folder).iterdir())
    return {name for text in texts for name in re.findall(r'#include ["<]([\w.]+)', text)}


def imported_paths(tree):
    """Each imported module or name, as its dotted path within the package."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (path[1:] for path in paths if path[0] == "gradwood")


def module_at(path):
    for parts in (path, [*path, "__init__"], path[:-1], [*path[:-1], "__init__"]):
        if (name := ".".join(parts)) in MODULES or name == "_core":
            return name
    raise AssertionError(f"there is no module {path}")


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_every_folder_has_its_layer():
    assert sorted(ENGINE_LAYERS) == sorted(path.name for path in ENGINE.iterdir())
    assert set(PACKAGE_LAYERS) == {"_core", *(name.split(".")[0] for name in MODULES)}


def test_no_folder_has_over_30_files():
    for folder in [*ENGINE.iterdir(), *{path.parent for path in PACKAGE.rglob("*.py")}]:
        assert sum(path.is_file() for path in folder.iterdir()) <= 30, folder


@pytest.mark.parametrize("folder", ENGINE_LAYERS[:-1])
def test_includes_run_one_way(folder):
    later = ENGINE_LAYERS[ENGINE_LAYERS.index(folder) + 1 :]
    assert not includes(folder) & {*later, "pybind11", "Python.h"}


def test_openmp_stays_in_one_place():
    assert [folder for folder in ENGINE_LAYERS if "omp.h" in includes(folder)] == ["core"]


def test_imports_run_one_way():
    imports = {name: set(map(module_at, imported_paths(tree))) for name, tree in MODULES.items()}
    layer = {name: PACKAGE_LAYERS.index(name.split(".")[0]) for name in [*MODULES, "_core"]}
    assert not [(name, x) for name in imports for x in imports[name] if layer[x] > layer[name]]
    graphlib.TopologicalSorter(imports).prepare()  # which raises if there is a circle


def test_no_module_reaches_for_another_s_private_names():
    reached = []
    for name, tree in MODULES.items():
        nodes = list(ast.walk(tree))
        attributes = [x for x in nodes if isinstance(x, ast.Attribute)]
        of_itself = [x for x in attributes if ast.unparse(x.value) in ("self", "cls", "super()")]
        own = {x.attr for x in of_itself} | {getattr(x, "name", None) for x in nodes}
        own |= {ast.unparse(x.target) for x in nodes if isinstance(x, ast.AnnAssign)}
        reached += [(name, x.attr) for x in attributes if is_private(x.attr) and x.attr not in own]
        reached += [
            (name, path[-1])
            for path in imported_paths(tree)
            if path and is_private(path[-1]) and path[-1] not in module_at(path).split(".")
        ]
    assert not reached
