from .curves import ability_axis as ability_axis
from .curves import plot_expected_score as plot_expected_score
from .curves import plot_information as plot_information
from .curves import plot_item as plot_item
from .curves import plot_surprisal as plot_surprisal
