"""Prints parameters.md from the parameters' declarations."""

from gradwood._training.parameters import (
    LinearParameters,
    Parameters,
    SharedParameters,
    declared_in,
)


def print_table(kind: type[SharedParameters], default: str) -> None:
    print(f"| Name | Meaning | Values | {default} |\n|---|---|---|---|")
    for name, declared in declared_in(kind).items():
        if kind is SharedParameters or name not in declared_in(SharedParameters):
            plain = "" if declared["plain"] == "auto" else f"`{declared['plain']!r}`"
            print(f"| `{name}` | {declared['meaning']} | {declared['rule']} | {plain} |")


print("""\
# Parameters

`"auto"`, the default, leaves a parameter to be chosen, and `None` turns one off. An explicit value
always wins, and `model.params` has the values that were used.

## Boosted trees

`train` and the estimators take the same ones. The [guide](guide.md#presets) says what
`preset="auto"` changes.
""")
print_table(Parameters, 'Under `"plain"`')
print("\n## Linear models\n")
print_table(LinearParameters, "Unset")
print("\n## Both\n")
print_table(SharedParameters, 'Linear, or under `"plain"`')
