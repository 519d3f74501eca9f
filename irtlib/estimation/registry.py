"""The models by name, and fitting one again to other data."""

from collections.abc import Callable

from irtlib.estimation import parametric
from irtlib.estimation.em import Problem
from irtlib.estimation.optimal_scoring import estimate_os, fit_os
from irtlib.families import MarginalCurves
from irtlib.models import Model
from irtlib.responses import Responses, ResponsesLike

FITTERS: dict[str, Callable[..., Model]] = {
    "gpc": parametric.fit_gpc,
    "os": fit_os,
    "rasch": parametric.fit_rasch,
    "2pl": parametric.fit_2pl,
    "3pl": parametric.fit_3pl,
    "pcm": parametric.fit_pcm,
    "graded": parametric.fit_graded,
}


def refit(model: Model, data: ResponsesLike, warm: bool = True) -> Model:
    """`model`'s family, settings and codebook, fitted to other data, as resampling needs.

    No item is left out and nothing is warned of: read `.converged`. A category that the data lack
    stays possible. If `warm`, EM starts from `model`, which saves time and changes no estimate.
    """
    responses = model.codebook.encode(data)
    if model.name == "os":
        return estimate_os(responses, model.settings)
    start = model if warm else None
    return parametric.estimate_parametric(model.name, responses, model.settings, start)


def marginal_problem(model: Model, data: Responses) -> Problem:
    """What EM maximised to arrive at `model`."""
    assert isinstance(model.curves, MarginalCurves)
    return parametric.parametric_problem(model.name, model.curves, data, model.settings)
