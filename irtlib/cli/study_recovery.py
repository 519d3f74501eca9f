"""Simulate tests from known item curves, and measure how well each model recovers them.

The defaults are the 36 scenarios of Wallmark, Ramsay, Li and Wiberg.
"""

import argparse
from collections.abc import Callable

from irtlib.models import load_model
from irtlib.studies.recovery import ESTIMATORS, RecoveryStudy
from irtlib.studies.recovery_passes import add_pass, check_addable
from irtlib.studies.results import StudyResults, stored_results

_DESIGN = (
    "replications",
    "seed",
    "populations",
    "persons",
    "items",
    "os_shares",
    "models",
    "bins",
    "cycles",
)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--replications", metavar="N", type=int, help="of each scenario (default: 1000)")
    add("--seed", metavar="N", type=int, help="of the items, persons and responses (default: 0)")
    add(
        "--truth",
        metavar=("FIRST.json", "SECOND.json"),
        nargs=2,
        help="two saved models of the same items (default: GPC and OS fits to sat2014)",
    )
    add("--populations", metavar="NAME", nargs="+", help="(default: normal skewed)")
    add("--persons", metavar="N", nargs="+", type=int, help="(default: 1000 5000 10000)")
    add("--items", metavar="N", nargs="+", type=int, help="(default: half the test, and all of it)")
    add(
        "--os-shares",
        metavar="SHARE",
        nargs="+",
        type=float,
        help="of the items that follow the second true model (default: 0 0.5 1)",
    )
    add(
        "--models",
        metavar="NAME",
        nargs="+",
        help=f"from {', '.join(ESTIMATORS)} (default: the first four)",
    )
    add("--bins", metavar="N", type=int, help="in optimal scoring fits (default: 7)")
    add("--cycles", metavar="N", type=int, help="of optimal scoring fits (default: 10)")
    add("--add", action="store_true", help="add these models or scenarios to the results in --out")


def build(arguments: argparse.Namespace) -> RecoveryStudy:
    design = {name: value for name in _DESIGN if (value := getattr(arguments, name)) is not None}
    if arguments.truth:
        design["truth"] = tuple(map(load_model, arguments.truth))
    return RecoveryStudy(**design)


def combiner(
    study: RecoveryStudy, arguments: argparse.Namespace
) -> Callable[[StudyResults], StudyResults] | None:
    if not arguments.add:
        return None
    run = {**study.description(), "cases": study.cases()}
    check_addable(stored_results(study.name, arguments.out), run, arguments.overwrite)
    # Read again at the end: another pass may have finished in the meantime.
    return lambda results: add_pass(stored_results(study.name, arguments.out), results)
