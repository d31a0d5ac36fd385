"""The features of a text, from a model's JSON. It knows only Latin, Cyrillic and Chinese."""

import re
from functools import reduce

import numpy as np

WORDS = 2**20


def extended(state, more):
    state = (state ^ more) * 0x9E3779B97F4A7C15 % 2**64
    return state ^ state >> 32


def features(text, recipe):
    text = "" if text == "N/A" else " ".join(text.split())
    words = re.findall(r"[0-9a-zß-ӿ]+|\S", text.lower())
    states = [reduce(extended, [*map(ord, word), 0], 1) for word in words]
    padded = f" {text} "[:512]
    others = [
        *(extended(3 * a % 2**64, b) for a, b in zip([0, *states], states, strict=False)),
        reduce(extended, states, 2),
        *(reduce(extended, map(ord, padded[i : i + 4]), 3) for i in range(len(padded) - 3)),
    ]
    hashes = {x >> 44 for x in states} | {WORDS + ((x >> 32) * 3 * WORDS >> 32) for x in others}
    is_known = np.isin(recipe["ngrams"], list(hashes))
    weights = np.reshape(recipe["weights"], (len(is_known), -1))[is_known]
    scores = weights.sum(axis=0) / np.sqrt(max(len(weights), 1))
    places = {int(each, 16): place for place, each in enumerate(recipe["common"])}
    common = places.get(reduce(extended, states, 2), np.nan)
    scores = scores if text and np.isnan(common) else np.nan * scores
    measures = [len(text) or np.nan, *scores]
    return [*measures, *(word in words for word in recipe["words"]), common]
