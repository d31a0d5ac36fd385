"""Short command lines."""

QUICK = ["--preset", "plain", "--n-estimators", "10"]


def train(path="clean.csv", *more):
    return ["train", path, "--target", "y", "--output", "m.gw", *QUICK, *more]
