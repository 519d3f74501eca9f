"""False alarms and power of each kind of residual, and of the bootstrap test."""

import argparse

from irtlib.studies.residuals import ITEMS, MODELS, PERSONS, ResidualStudy


def configure(parser: argparse.ArgumentParser) -> None:
    add, defaults = parser.add_argument, ResidualStudy()
    usual = "(default: %(default)s)"
    add("--persons", metavar="N", type=int, nargs="+", default=PERSONS, help=f"samples {usual}")
    add("--items", metavar="N", type=int, nargs="+", default=ITEMS, help=f"test lengths {usual}")
    add("--fits", nargs="+", choices=MODELS, default=MODELS, help="models to fit (default: all)")
    add("--only", choices=defaults.parts, help="run just this part of the study")
    add("--replications", metavar="N", type=int, default=defaults.replications, help=usual)
    add("--seed", metavar="N", type=int, default=defaults.seed, help=usual)


def build(arguments: argparse.Namespace) -> ResidualStudy:
    return ResidualStudy(
        replications=arguments.replications,
        seed=arguments.seed,
        persons=tuple(arguments.persons),
        items=tuple(arguments.items),
        fits=tuple(arguments.fits),
        parts=(arguments.only,) if arguments.only else ResidualStudy.parts,
    )
