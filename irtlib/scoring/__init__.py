"""What follows from a table of log-probabilities: likelihoods, scores, arc length, simulation."""

from irtlib.scoring.arc_length import ArcLength
from irtlib.scoring.estimates import METHODS, Scorer, best_abilities
from irtlib.scoring.patterns import Patterns
from irtlib.scoring.posterior import (
    Posteriors,
    node_spacing,
    posterior_weights,
    posteriors,
    weighty_nodes,
)
from irtlib.scoring.simulation import draw_scores, simulate_scores

__all__ = [
    "METHODS",
    "ArcLength",
    "Patterns",
    "Posteriors",
    "Scorer",
    "best_abilities",
    "draw_scores",
    "node_spacing",
    "posterior_weights",
    "posteriors",
    "simulate_scores",
    "weighty_nodes",
]
