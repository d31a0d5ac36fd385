import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gradwood import optim
from reference_rules import RULES, slow_lookahead, slow_step
from samples import fit, numbers, trees

OPTIMIZERS = [rule() for rule in RULES] + [
    optim.Nesterov(optim.CosineDecay(0.1, 9, warmup=2), momentum=0.5),
    optim.Adagrad(0.3, epsilon=0.1, epsilon_inside=False),
    optim.RMSProp(lambda step: 0.1 / (1 + step), beta=0.5, epsilon_inside=False),
    optim.Adam(0.1, beta1=0.6, beta2=0.8, epsilon=0.01, epsilon_inside=False),
]


@pytest.mark.parametrize("opt", OPTIMIZERS, ids=lambda opt: type(opt).__name__)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
@pytest.mark.parametrize("size", [0, 1, 3, 7, 15, 17, 63, 140_001])
def test_each_rule_follows_its_formula(opt, dtype, tolerance, size):
    rng = np.random.default_rng(size)
    w = rng.normal(size=size).astype(dtype)
    state, v, s = opt.init(w), 0, 0
    for t in range(1, 9):
        ahead = slow_lookahead(opt, w.astype(float), v)
        assert_allclose(opt.lookahead(w, state), ahead, rtol=0, atol=tolerance)
        g = (np.sin(ahead) * rng.choice([0, 1e-4, 1], size)).astype(dtype)
        expected, v, s = slow_step(opt, w.astype(float), g.astype(float), v, s, t)
        opt.step(w, g, state, n_jobs=2)
        assert_allclose(w, expected, rtol=0, atol=tolerance)


def test_the_defaults():
    assert [rule().learning_rate for rule in RULES] == [0.01] * 4 + [0.001] * 2
    adam = optim.Adam()
    assert (adam.beta1, adam.beta2, adam.epsilon, adam.epsilon_inside) == (0.9, 0.999, 1e-8, True)
    assert optim.Momentum().momentum == optim.Nesterov().momentum == optim.RMSProp().beta == 0.9


def test_a_pickled_optimizer_and_state_go_on_alike():
    opt, w = optim.Adam(optim.StepDecay(0.1, 2)), np.asfortranarray(numbers(5)[0])
    state = opt.init(w)
    opt.step(w, w, state)
    other_opt, other_w, other_state = pickle.loads(pickle.dumps((opt, w, state)))
    for _ in range(3):
        opt.step(w, np.ascontiguousarray(w), state)
        other_opt.step(other_w, other_w, other_state)
    assert_array_equal(w, other_w)


@pytest.mark.parametrize("order", "CF")
def test_a_gradient_may_be_any_real_array_or_a_view_of_w(order):
    opt, w = optim.SGD(1), np.array([[1.0, 2], [3, 4]], order=order)
    opt.step(w, w.T, opt.init(w))
    opt.step(w, [[1, 2], [3, 4]], opt.init(w))
    assert w.tolist() == [[-1, -3], [-2, -4]]


@pytest.mark.parametrize(
    "w",
    [
        [1.0],
        np.ones(3, int),
        np.ones(3, "f2"),
        np.ones(3, ">f8"),
        np.ones(6)[::2],
        np.frombuffer(bytes(8)),
    ],
)
def test_an_array_that_cannot_change_in_place_is_refused(w):
    with pytest.raises(ValueError, match="cannot be updated in place"):
        optim.SGD().step(w, w, optim.SGD().init(np.ones(3)))


def test_a_state_or_gradient_that_does_not_fit_changes_nothing():
    opt, w = optim.Adam(), np.ones(3)
    for gradient, state, message in [
        (np.ones((3, 1)), opt.init(w), "shape of w"),
        (None, opt.init(w), "shape of w"),
        (w, opt.init(np.ones(4)), "another shape"),
        (w, opt.init(np.ones(3, "f4")), "another shape"),
        (w, optim.RMSProp().init(w), "not that of Adam"),
    ]:
        with pytest.raises(ValueError, match=message):
            opt.step(w, gradient, state)
        assert (w.tolist(), state.steps) == ([1, 1, 1], 0)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: optim.SGD(-1), "learning_rate"),
        (lambda: optim.Adam(beta2=1), "beta2"),
        (lambda: optim.Adagrad(epsilon=0), "epsilon"),
        (lambda: optim.StepDecay(0.1, 0), "every"),
        (lambda: optim.Constant(0.1, warmup=0.5), "warmup"),
    ],
)
def test_a_bad_setting_is_named(make, name):
    with pytest.raises(ValueError, match=f"{name} is .*, but must be"):
        make()


@pytest.mark.parametrize("warmup", [0, 4])
@pytest.mark.parametrize(
    ("kind", "settings", "formula"),
    [
        (optim.Constant, (), lambda t: 2),
        (optim.StepDecay, (7, 0.3), lambda t: 2 * 0.3 ** (t // 7)),
        (optim.ExponentialDecay, (0.9,), lambda t: 2 * 0.9**t),
        (optim.InverseTimeDecay, (0.1,), lambda t: 2 / (1 + 0.1 * t)),
        (optim.CosineDecay, (30, 0.5), lambda t: 1.25 + 0.75 * math.cos(math.pi * min(t / 30, 1))),
    ],
)
def test_each_schedule_follows_its_formula(kind, settings, formula, warmup):
    schedule = kind(2, *settings, warmup=warmup)
    expected = [0.5, 1, 1.5, 2][:warmup] + [formula(t) for t in range(40)]
    assert_allclose([schedule(step) for step in range(len(expected))], expected, rtol=1e-14)


def test_a_schedule_sets_a_booster_s_rate():
    model = fit(*numbers(), learning_rate=optim.StepDecay(0.5, 3))
    assert trees(model) == trees(fit(*numbers(), learning_rate=lambda r: 0.5 * 0.5 ** (r // 3)))
    assert model.params["learning_rate"].startswith("StepDecay(rate=0.5")
