"""Prints parameters.md from the parameters' declarations."""

from gradwood._params import arguments as kinds


def print_table(
    title: str, kind: type[kinds.SharedArguments], *others: type[kinds.SharedArguments]
) -> None:
    """Leaves out what the tables of the other kinds have."""
    print(f"\n## {title}\n\n| Name | Meaning | Values | Unset |\n|---|---|---|---|")
    for name, declared in kinds.declared_in(kind).items():
        if not any(name in kinds.declared_in(other) for other in others):
            plain = "" if declared["plain"] == "auto" else f"`{declared['plain']!r}`"
            print(f"| `{name}` | {declared['meaning']} | {declared['rule']} | {plain} |")


print("""\
# Parameters

Pass these as keywords, as in `gw.BoostedRegressor(max_depth=4)`.
`"auto"`, the default, leaves a parameter to be chosen, and `None` turns one off. An explicit value
always wins, and `model.params` has the values that were used. `train` and `cv` take those of
boosted trees.

The last column is what an unset parameter becomes. For boosted trees that is under
`preset="plain"`, and [another page](defaults.md) says what `"auto"` changes.""")
shared, scored = kinds.SharedArguments, (kinds.ValidatedArguments, kinds.LossArguments)
print_table("Boosted trees", kinds.BoostArguments, kinds.TreeArguments, *scored)
print_table("Random forests", kinds.ForestArguments, kinds.TreeArguments)
print_table("Boosted trees and random forests", kinds.TreeArguments, shared)
print_table("Linear models", kinds.LinearArguments, *scored)
print_table("Losses, for boosted trees and linear models", kinds.LossArguments, shared)
print_table("Validation, for boosted trees and linear models", kinds.ValidatedArguments, shared)
print_table("Every model", shared)
