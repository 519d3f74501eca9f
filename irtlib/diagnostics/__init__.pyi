from .binned import BinnedProportions as BinnedProportions
from .binned import binned_fit as binned_fit
from .binned import binned_proportions as binned_proportions
from .cross_validation import CrossValidation as CrossValidation
from .cross_validation import assign_folds as assign_folds
from .cross_validation import cross_validate as cross_validate
