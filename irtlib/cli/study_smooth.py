"""Try the smooth model on other kinds of test, and measure its bands' coverage and its ripples."""

import argparse

from irtlib.cli import say
from irtlib.responses import DataError
from irtlib.studies.smooth import PARTS, SmoothStudy


def configure(parser: argparse.ArgumentParser) -> None:
    add, usual = parser.add_argument, "(default: %(default)s)"
    add("--parts", nargs="+", choices=PARTS, help="(default: all; sat2014 only if it is at hand)")
    add("--replications", metavar="N", type=int, default=SmoothStudy.replications, help=usual)
    add("--seed", metavar="N", type=int, default=SmoothStudy.seed, help=usual)


def build(arguments: argparse.Namespace) -> SmoothStudy:
    design = {"replications": arguments.replications, "seed": arguments.seed}
    if arguments.parts:
        return SmoothStudy(parts=tuple(arguments.parts), **design)
    try:
        return SmoothStudy(**design)
    except DataError as error:
        say("warning", f"Running without sat2014. {error}")
        return SmoothStudy(parts=tuple(part for part in PARTS if part != "sat2014"), **design)
