"""The public `Dataset`, `Model`, `train` and `cv`, which wrap the layers below."""
