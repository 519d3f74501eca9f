"""Times irtlib beside R mirt, TAM and PyPI mirt. Run `python -m benchmarks --help`."""
