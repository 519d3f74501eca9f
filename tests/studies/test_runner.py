"""The runner gives one result however it is run, stopped or damaged."""

import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from irtlib import DataError
from irtlib.studies import Study, checkpoints, run_study, stored_results


def toy(**settings):
    """The class is local, as one in a notebook is: workers cannot import it."""

    @dataclass(kw_only=True)
    class Toy(Study):
        replications: int = 23
        scale: float = 1.0
        sizes: tuple = (3, 5)
        fail_below: float = 0.0
        stop_after: float = np.inf
        calls: int = 0

        name = "toy"
        batch = 4
        kept = ("first",)

        def cases(self):
            return [{"size": size} for size in self.sizes]

        def settings(self):
            return {"scale": self.scale, "fail_below": self.fail_below}

        def replicate(self, case, rng):
            self.calls += 1
            if self.calls > self.stop_after:
                raise KeyboardInterrupt
            values = rng.random(case["size"])
            if values[0] < self.fail_below:
                raise ArithmeticError("too small")
            return {"values": self.scale * values, "first": values[0]}

        def summarise(self, case, totals, count):
            means = {**case, "mean": totals["values"].mean() / count, "count": count}
            return {"toy": pd.DataFrame([means]), "firsts": pd.DataFrame({"x": totals["first"]})}

    return Toy(**settings)


def run(study, **options):
    return run_study(study, **{"workers": 1, "progress": False, **options})


def same(first, second):
    return first.runs == second.runs and all(first[n].equals(second[n]) for n in first.tables)


def draws(study, size):
    return np.array([study.generator({"size": size}, r).random(size) for r in range(23)])


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    """A folder left by a run that stopped 10 replications into its second case."""
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0.0)
    with pytest.raises(KeyboardInterrupt):
        run(toy(stop_after=33), checkpoints=tmp_path)
    return tmp_path


def test_totals_are_those_of_a_plain_loop():
    study = toy()
    results, plain = run(study), [draws(study, size) for size in study.sizes]
    np.testing.assert_allclose(results["toy"]["mean"], [values.mean() for values in plain])
    assert results["firsts"]["x"].tolist() == [x for values in plain for x in values[:, 0]]
    assert results["firsts"]["x"].is_unique


def test_a_case_does_not_depend_on_the_others_but_on_the_seed():
    both = run(toy())["toy"]["mean"][1]
    assert run(toy(sizes=(5,)))["toy"]["mean"][0] == both
    assert run(toy(sizes=(5,), seed=1))["toy"]["mean"][0] != both


def test_processes_give_exactly_the_same_result():
    assert same(run(toy(), workers=2), run(toy()))


def test_a_stopped_run_resumes_where_it_was_to_the_same_result(stopped):
    study = toy()
    assert same(run(study, checkpoints=stopped), run(toy()))
    assert study.calls == 23 - 8


@pytest.mark.parametrize("change", [{"scale": 2.0}, {"seed": 1}, {"replications": 24}])
def test_checkpoints_of_other_settings_are_neither_used_nor_lost(stopped, change):
    other, original = toy(**change), toy()
    assert same(run(other, checkpoints=stopped), run(toy(**change)))
    assert other.calls == 2 * other.replications
    run(original, checkpoints=stopped)
    assert original.calls == 23 - 8


def test_checkpoints_of_another_version_are_not_used(stopped, monkeypatch):
    monkeypatch.setattr(checkpoints, "VERSION", checkpoints.VERSION + 1)
    run(study := toy(), checkpoints=stopped)
    assert study.calls == 46


@pytest.mark.parametrize("damage", ["cut", "emptied", "altered", "swapped"])
def test_a_damaged_checkpoint_is_reported_and_redone(stopped, damage):
    path, other = stopped.iterdir()
    content = path.read_bytes()
    altered = content.replace(b'"done": ', b'"done":1')
    damaged = {"cut": content[:-30], "emptied": b"", "altered": altered}
    path.write_bytes(damaged.get(damage, other.read_bytes()))
    with pytest.warns(UserWarning, match="damaged"):
        assert same(run(toy(), checkpoints=stopped), run(toy()))


def test_failures_are_counted_reported_and_saved(tmp_path):
    study = toy(sizes=(3,), fail_below=0.3)
    values = draws(study, 3)
    failed = values[:, 0] < 0.3
    with pytest.warns(RuntimeWarning, match=f"{failed.sum()} of 23 .*ArithmeticError: too small"):
        run(study).save(tmp_path)
    results = stored_results("toy", tmp_path)
    assert [each["replication"] for each in results.failures] == np.flatnonzero(failed).tolist()
    assert results["toy"]["count"][0] == 23 - failed.sum()
    assert results["toy"]["mean"][0] == pytest.approx(values[~failed].mean(), rel=1e-5)


def test_a_case_that_always_fails_is_reported():
    with pytest.warns(RuntimeWarning, match="46 of 46"):
        assert run(toy(fail_below=2.0)).tables == {}


def test_memory_does_not_grow_with_the_replications():
    def peak(replications):
        tracemalloc.start()
        run(toy(sizes=(200_000,), replications=replications))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(120) < 1.1 * peak(12)


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({"replications": 0}, {}),
        ({"seed": -1}, {}),
        ({"sizes": ()}, {}),
        ({"sizes": (3, 3)}, {}),
        ({}, {"workers": 0}),
    ],
)
def test_impossible_requests_are_refused(settings, options):
    with pytest.raises(DataError):
        run(toy(**settings), **options)
