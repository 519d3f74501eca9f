"""A small, untidy Likert survey that every chapter must cope with. Run this to write its file."""

from pathlib import Path

import numpy as np
import pandas as pd

# Each name is markup to something: HTML, Markdown, MyST, our templates, TeX or a spreadsheet.
ITEMS = [
    r"<img src=x onerror=alert(1)> $\a{$",
    r"**bold** [link](x.md) $\b{$",
    r"{{ 1/0 }} {eq}`x` $\c{$",
    r"=1+1 | Läs & förstå $\d{$",
    r"_costs $5 or $10 \(x\) 50%",
    r"</script><b>it's $\f{$",
]


def survey(persons=150, seed=0):
    rng = np.random.default_rng(seed)
    ability = rng.normal(size=(persons, 1))
    agreement = ability * np.linspace(1.0, 2.0, 6) + np.linspace(-1, 1, 6)
    codes = 1 + np.digitize(agreement + rng.logistic(size=(persons, 6)), [-2.2, -0.7, 0.7, 2.2])
    frame = pd.DataFrame(codes, columns=ITEMS, dtype="Int64").mask(rng.random(codes.shape) < 0.06)
    frame.insert(0, "id", [f"private-{person:03}" for person in range(persons)])
    return frame


if __name__ == "__main__":
    survey().to_csv(Path(__file__).with_suffix(".csv"), index=False)
