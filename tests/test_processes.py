import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import gradwood as gw
from samples import fit, numbers

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or terminals")


def run(script, **options):
    """The timeout only turns a hang into a failure."""
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-W", "ignore", "-c", textwrap.dedent(script)]
    return subprocess.check_output(command, env=env, text=True, timeout=300, **options).split()


@posix_only
def test_a_forked_child_trains_and_predicts_with_threads():
    script = """
        import os
        from samples import fit, numbers
        X, y = numbers(50_000)
        before = fit(X, y, n_jobs=2).predict(X, n_jobs=2)
        child = os.fork()
        if child:
            os.wait()
        print((fit(X, y, n_jobs=2).predict(X, n_jobs=2) == before).all(), flush=True)
    """
    assert run(script) == ["True", "True"]


@posix_only
def test_ctrl_c_leaves_the_finished_rounds():
    script = """
        import os, signal, threading
        import gradwood as gw
        from samples import fit, numbers, trees
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, y = numbers(50_000)
        timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
        start = lambda progress: timer.start() if progress.round == 2 else None
        regressor = gw.BoostedRegressor(preset="plain", n_estimators=10**9, callbacks=[start])
        try:
            regressor.fit(X, y)
        except KeyboardInterrupt as interrupt:
            whole = fit(X, y, n_estimators=regressor.model_.n_rounds)
            print(trees(interrupt.model) == trees(regressor.model_) == trees(whole))
    """
    assert run(script) == ["True"]


@posix_only
def test_ctrl_c_keeps_a_forest_s_finished_trees():
    script = """
        import os, signal, threading
        import gradwood as gw
        from samples import numbers, trees
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, y = numbers(3000)
        timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
        start = lambda progress: timer.start() if progress.round == 2 else None
        forest = gw.ForestRegressor(n_estimators=10**9, max_depth=5, callbacks=[start])
        try:
            forest.fit(X, y)
        except KeyboardInterrupt:
            whole = gw.ForestRegressor(n_estimators=forest.model_.n_trees, max_depth=5).fit(X, y)
            print(trees(forest.model_) == trees(whole.model_))
    """
    assert run(script) == ["True"]


@posix_only
def test_long_work_in_a_terminal_has_a_progress_bar():
    import pty
    import termios

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    script = """
        import time
        from samples import fit, numbers
        fit(*numbers(), n_estimators=7)
        fit(*numbers(), n_estimators=3, callbacks=[lambda p: time.sleep(2.2 * (p.round == 2))])
    """
    run(script, stderr=terminal)
    os.close(terminal)
    shown = os.read(screen, 9999)
    os.close(screen)
    assert b"3/3" in shown
    assert b"7/7" not in shown


def test_loading_and_predicting_import_only_numpy(tmp_path):
    fit(*numbers()).save(tmp_path / "m.gw")
    script = """
        import sys, numpy
        before = set(sys.modules)
        import gradwood
        gradwood.load("m.gw").predict([[1, 2, 3, 4]])
        names = {name.split(".")[0] for name in set(sys.modules) - before}
        print(*sorted(n for n in names - sys.stdlib_module_names if not n.startswith("_")))
    """
    assert set(run(script, cwd=tmp_path)) - {"numpy"} == {"gradwood"}


def test_nothing_is_written_unasked(tmp_path):
    run("from samples import *; gw.BoostedRegressor().fit(*mixed())", cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_decimal_comma_locale_has_no_effect():
    script = """
        import locale
        from samples import fit, numbers
        before = fit(*numbers())._engine.to_bytes()
        try:
            locale.setlocale(locale.LC_ALL, "de_DE.UTF-8")
            print(fit(*numbers())._engine.to_bytes() == before)
        except locale.Error:
            print("absent")
    """
    result = run(script)
    if result == ["absent"]:
        pytest.skip("the de_DE.UTF-8 locale is not installed")
    assert result == ["True"]


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({"sys/fs/cgroup/cpu.max": "100000 100000"}, 1),
        ({"sys/fs/cgroup/cpu.max": "250000 100000"}, 3),
        ({"sys/fs/cgroup/cpu.max": "max 100000"}, None),
        (
            {"sys/fs/cgroup/a/cpu.max": "200000 100000", "sys/fs/cgroup/a/b/cpu.max": "max 100000"},
            2,
        ),
        (
            {
                "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000",
                "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
            },
            1,
        ),
    ],
)
def test_a_container_s_cpu_quota_is_read(files, cpus, tmp_path):
    for name, text in (files | {"proc/self/cgroup": "0::/a/b"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert gw._core.cpu_quota(f"{tmp_path}/") == (cpus or 2 * sys.maxsize + 1)


@posix_only
def test_threads_are_given_up_while_another_program_has_their_cpu(tmp_path):
    here, program = Path(__file__).parent, tmp_path / "contention"
    source, engine = here / "contention.cpp", here.parent / "cpp"
    subprocess.run(["c++", "-std=c++17", "-I", engine, source, "-o", program], check=True)
    idle, busy = (float(subprocess.check_output([program, late])) for late in ("0", "4000"))
    assert idle == 0.5
    assert 1 < busy < 1.1
