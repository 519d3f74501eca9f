"""Item curves, one family a file, and the ability distributions that go with them."""

from irtlib.families.ability import Ability, NormalAbility, Quadrature, ScoreDensity
from irtlib.families.curves import Curves, Layout, MarginalCurves
from irtlib.families.graded import Graded
from irtlib.families.guessing import Guessing
from irtlib.families.partial_credit import PartialCredit
from irtlib.families.smooth import Smooth
from irtlib.families.surprisal_splines import SurprisalSplines, bspline_basis

#: The family behind each model name.
FAMILIES: dict[str, type[Curves]] = {
    "gpc": PartialCredit,
    "pcm": PartialCredit,
    "2pl": PartialCredit,
    "rasch": PartialCredit,
    "3pl": Guessing,
    "graded": Graded,
    "os": SurprisalSplines,
    "smooth": Smooth,
}
EQUAL_SLOPES = ("rasch", "pcm")
RIGHT_OR_WRONG = ("rasch", "2pl", "3pl")

__all__ = [
    "EQUAL_SLOPES",
    "FAMILIES",
    "RIGHT_OR_WRONG",
    "Ability",
    "Curves",
    "Graded",
    "Guessing",
    "Layout",
    "MarginalCurves",
    "NormalAbility",
    "PartialCredit",
    "Quadrature",
    "ScoreDensity",
    "Smooth",
    "SurprisalSplines",
    "bspline_basis",
]
