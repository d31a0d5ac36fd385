"""The update rules as their papers state them, in plain NumPy."""

import numpy as np

from gradwood import optim


def slow_step(opt, w, g, v, s, t):
    """The next w, v and s, at step t from 1."""
    rate = opt.learning_rate(t - 1) if callable(opt.learning_rate) else opt.learning_rate

    def root(x):
        return np.sqrt(x + opt.epsilon) if opt.epsilon_inside else np.sqrt(x) + opt.epsilon

    match opt:
        case optim.SGD():
            return w - rate * g, v, s
        case optim.Momentum() | optim.Nesterov():
            v = opt.momentum * v + rate * g
            return w - v, v, s
        case optim.Adagrad():
            s = s + g**2
            return w - rate * g / root(s), v, s
        case optim.RMSProp():
            s = opt.beta * s + (1 - opt.beta) * g**2
            return w - rate * g / root(s), v, s
    v = opt.beta1 * v + (1 - opt.beta1) * g
    s = opt.beta2 * s + (1 - opt.beta2) * g**2
    return w - rate * v / (1 - opt.beta1**t) / root(s / (1 - opt.beta2**t)), v, s


def slow_lookahead(opt, w, v):
    return w - opt.momentum * v if isinstance(opt, optim.Nesterov) else w


RULES = [optim.SGD, optim.Momentum, optim.Nesterov, optim.Adagrad, optim.RMSProp, optim.Adam]
