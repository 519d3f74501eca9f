"""From the end of a fit to a model, and what the user is told about it."""

import warnings
from collections.abc import Mapping
from typing import Any

from irtlib.estimation.em import SD_RANGE, Solution
from irtlib.families import NormalAbility
from irtlib.models import Model
from irtlib.models.flags import BOUNDARY, FLAT_SLOPE, REVERSED, item_flags, overall_slopes
from irtlib.responses import DataWarning, Responses, listing
from irtlib.scoring import Patterns, Scorer


class ConvergenceWarning(UserWarning):
    """A fit stopped before it had converged."""


def marginal_model(
    name: str, data: Responses, solution: Solution, settings: Mapping[str, Any]
) -> Model:
    """The model that `solution` describes, with arc length over the sample's EAP scores."""
    curves, ability, scores = solution.curves, NormalAbility(solution.sd), solution.posterior.mean
    if overall_slopes(curves, ability, data.codebook).sum() < 0:
        curves, scores = curves.mirrored(), -scores  # high ability must mean high scores
    # Scoring uses a wider grid than fitting, so the two ends are scored as users would score them.
    ends = data.scores.take([scores.argmin(), scores.argmax()], axis=0)
    ends.flags.writeable = False  # like all responses, so that no kernel is compiled twice
    extremes = Patterns(ends, curves.layout)
    low, high = Scorer(curves, ability).posteriors(extremes).mean.tolist()
    trace, converged = {"log_likelihood": solution.log_likelihoods}, solution.converged
    return Model(name, data.codebook, curves, ability, (low, high), converged, settings, trace)


def announced(model: Model) -> Model:
    """`model`, after a warning for anything that makes it unsafe to use unread."""
    if not model.converged:
        warnings.warn(
            f"The {model.name} fit did not converge in {len(model.history)} iterations; "
            "see model.history and model.flags.",
            ConvergenceWarning,
            stacklevel=3,
        )
    if isinstance(model.ability, NormalAbility) and not FLAT_SLOPE < model.ability.sd < SD_RANGE[1]:
        warnings.warn(
            f"The ability's standard deviation is {model.ability.sd:.2f}: the items "
            "agree either hardly at all or perfectly, so the scores mean little.",
            DataWarning,
            stacklevel=3,
        )
    flags = item_flags(model.curves, model.ability, model.codebook, model.settings)
    advice = {
        REVERSED: "Scores fall with ability on {}: reverse-keyed or miskeyed? See model.flags.",
        BOUNDARY: "The data cannot pin down {}: an estimate is on its boundary. See model.flags.",
    }
    for reason, message in advice.items():
        if items := [item for item, reasons in flags.items() if reason in reasons]:
            warnings.warn(message.format(listing(items)), DataWarning, stacklevel=3)
    return model
