"""Boosting as the papers state it, in plain NumPy: every threshold and every set of categories."""

import heapq
import itertools
from dataclasses import dataclass, field

import numpy as np

FREE = (-np.inf, np.inf)


@dataclass
class ReferenceBooster:
    objective: str = "squared_error"
    n_estimators: int = 3
    learning_rate: float = 0.1
    max_depth: int | None = 6
    max_leaves: int | None = None
    grow_policy: str = "depthwise"
    min_child_weight: float = 1.0
    min_samples_leaf: int = 1
    reg_lambda: float = 1.0
    reg_alpha: float = 0.0
    leaf_penalty: float = 0.0
    pruning: str = "post"
    max_delta_step: float | None = None
    categorical: tuple = ()
    monotone_constraints: list | None = None

    def margins(self, X, y, weight=None):
        """The training rows' margins after the last round."""
        weight = np.ones(len(y)) if weight is None else weight
        target = np.eye(int(y.max()) + 1)[y] if self.objective == "softmax" else y[:, None]
        mean = np.average(target, axis=0, weights=weight)
        if self.objective != "squared_error":
            mean = np.log(mean if self.objective == "softmax" else mean / (1 - mean))
        margin = np.tile(mean, (len(y), 1))
        for _ in range(self.n_estimators):
            grad, hess = derivatives(self.objective, target, margin)
            for k in range(margin.shape[1]):
                step = self.fit_tree(X, grad[:, k] * weight, hess[:, k] * weight)
                margin[:, k] += self.learning_rate * step
        return margin.squeeze()

    def leaf_value(self, g, h, bounds):
        shrunk = np.sign(g.sum()) * max(abs(g.sum()) - self.reg_alpha, 0)
        limit = self.max_delta_step or np.inf
        return np.clip(np.clip(-shrunk / (h.sum() + self.reg_lambda), -limit, limit), *bounds)

    def leaf_loss(self, g, h, bounds):
        w = self.leaf_value(g, h, bounds)
        return g.sum() * w + (h.sum() + self.reg_lambda) * w**2 / 2 + self.reg_alpha * abs(w)

    def candidates(self, X):
        for feature, column in enumerate(X.T):
            gaps = np.isnan(column)
            values = np.unique(column[~gaps])
            if feature in self.categorical:
                sizes = range(1, len(values) + 1)
                sets = (s for size in sizes for s in itertools.combinations(values, size))
                yield from ((np.isin(column, chosen), 0) for chosen in sets)
            else:
                sign = self.monotone_constraints[feature] if self.monotone_constraints else 0
                yield from ((column <= value, sign) for value in values)
                yield from (((column <= value) | gaps, sign) for value in values)

    def best_split(self, X, g, h, bounds):
        """Its gain, the rows that go left, the two sides' bounds, and its direction."""
        whole = self.leaf_loss(g, h, bounds)
        best = 1e-12 * abs(whole), None, None, 0
        for left, sign in self.candidates(X):
            sides = (left, ~left)
            if min(side.sum() for side in sides) < self.min_samples_leaf:
                continue
            if min(h[side].sum() for side in sides) < self.min_child_weight:
                continue
            gain = whole - sum(self.leaf_loss(g[side], h[side], bounds) for side in sides)
            a, b = (self.leaf_value(g[side], h[side], bounds) for side in sides)
            if gain > best[0] * (1 + 1e-9) and sign * (b - a) >= 0:
                halves = [(bounds[0], (a + b) / 2), ((a + b) / 2, bounds[1])]
                best = gain, left, halves[::sign] if sign else [bounds] * 2, sign
        return best

    def fit_tree(self, X, g, h):
        queue, order = [], itertools.count()

        def offer(node, depth):
            rows = node.rows
            node.gain, left, halves, node.sign = self.best_split(
                X[rows], g[rows], h[rows], node.bounds
            )
            is_stopped = self.pruning == "pre" and node.gain <= self.leaf_penalty
            if left is not None and not is_stopped and depth != self.max_depth:
                tier = depth if self.grow_policy == "depthwise" else 0
                heapq.heappush(queue, (tier, -node.gain, next(order), node, left, halves, depth))

        root, leaves = SlowNode(np.arange(len(X))), 1
        offer(root, 0)
        while queue and leaves != self.max_leaves:
            *_, node, left, halves, depth = heapq.heappop(queue)
            node.children = list(map(SlowNode, [node.rows[left], node.rows[~left]], halves))
            leaves += 1
            for child in node.children:
                offer(child, depth + 1)

        step = np.empty(len(X))
        for leaf in root.pruned_leaves(self.leaf_penalty):
            step[leaf.rows] = self.leaf_value(g[leaf.rows], h[leaf.rows], FREE)
        if self.monotone_constraints:
            self.hold(root, FREE, step, g, h)
        return step

    def hold(self, node, bounds, step, g, h):
        """Under a monotone split, bounds the leaves at a point where its two sides meet."""
        if not node.children:
            step[node.rows] = step[node.rows].clip(*bounds)
            return
        halves = [bounds] * 2
        if node.sign:
            lower, upper = (child.rows for child in node.children[:: node.sign])
            middle = np.mean([self.leaf_value(g[rows], h[rows], bounds) for rows in (lower, upper)])
            middle = middle.clip(*sorted([step[lower].max(), step[upper].min()])).clip(*bounds)
            halves = [(bounds[0], middle), (middle, bounds[1])][:: node.sign]
        for child, half in zip(node.children, halves, strict=True):
            self.hold(child, half, step, g, h)


@dataclass
class SlowNode:
    rows: np.ndarray
    bounds: tuple = FREE
    sign: int = 0
    gain: float = 0.0
    children: list = field(default_factory=list)

    def pruned_leaves(self, penalty):
        leaves = [leaf for child in self.children for leaf in child.pruned_leaves(penalty)]
        return [self] if not leaves or (len(leaves) == 2 and self.gain < penalty) else leaves


def derivatives(objective, target, margin):
    if objective == "squared_error":
        return margin - target, np.ones_like(margin)
    if objective == "logistic":
        p = 1 / (1 + np.exp(-margin))
        return p - target, p * (1 - p)
    p = np.exp(margin) / np.exp(margin).sum(axis=1, keepdims=True)
    return p - target, 2 * p * (1 - p)
