"""Tell nbval what a stored chapter leaves out."""


def pytest_collectstart(collector):
    if collector.path.suffix == ".ipynb" and hasattr(collector, "skip_compare"):
        # Tables are compared as plain text. Standard error has only progress and compiler notes.
        collector.skip_compare += ("text/html", "stderr")
