"""Prints parameters.md from the parameters' declarations."""

from gradwood._training.parameters import DECLARED

print("""\
# Parameters

`train` and the estimators take the same parameters. `"auto"`, the default, leaves one to the
preset, and `None` turns one off. An explicit value always wins, and `model.params` has the values
that were used. The [guide](guide.md#presets) says what `preset="auto"` changes.

| Name | Meaning | Values | Under `"plain"` |
|---|---|---|---|""")
for name, declared in DECLARED.items():
    plain = "" if declared["plain"] == "auto" else f"`{declared['plain']!r}`"
    print(f"| `{name}` | {declared['meaning']} | {declared['rule']} | {plain} |")
