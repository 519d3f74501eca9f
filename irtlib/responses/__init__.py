"""The validated response matrix, file readers and bundled data sets."""

from irtlib.responses.categories import Key
from irtlib.responses.codes import Code
from irtlib.responses.convert import as_responses, for_fitting
from irtlib.responses.datasets import DATASETS, load_dataset
from irtlib.responses.errors import DataError, DataWarning, listing
from irtlib.responses.matrix import Codebook, Responses, ResponsesLike
from irtlib.responses.reader import read_responses

__all__ = [
    "DATASETS",
    "Code",
    "Codebook",
    "DataError",
    "DataWarning",
    "Key",
    "Responses",
    "ResponsesLike",
    "as_responses",
    "for_fitting",
    "listing",
    "load_dataset",
    "read_responses",
]
