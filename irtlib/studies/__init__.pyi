from .results import StudyResults as StudyResults
from .results import stored_results as stored_results
from .runner import Study as Study
from .runner import run_study as run_study
