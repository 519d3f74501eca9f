"""`irtlib study`, with real processes that are killed and a real Dask cluster on loopback."""

import json
import socket
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

import irtlib
from irtlib.cli import main
from irtlib.studies import stored_results

TINY = [
    "--persons",
    "100",
    "--items",
    "8",
    "--populations",
    "normal",
    "--replications",
    "4",
    "--workers",
    "1",
]
LONGER = ["--persons", "300", "--items", "12", "--models", "gpc", "os", "--replications", "40"]


def command(folder, *words):
    return ["study", "recovery", "--quiet", "--out", str(folder), *words]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def start():
    """Starts Python modules, and ends them after the test."""
    started = []

    def start(*words):
        started.append(subprocess.Popen([sys.executable, "-m", *map(str, words)]))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    assert main(command(folder, *LONGER, "--workers", "1")) == 0
    assert not (folder / "checkpoints").exists()
    return files(folder)


def test_a_killed_study_leaves_no_worker_and_resumes(tmp_path, start, undisturbed):
    study = start("irtlib", *command(tmp_path, *LONGER, "--workers", "2"))
    wait_for(lambda: any(tmp_path.glob("checkpoints/*.npz")))
    workers = [p for p in psutil.Process(study.pid).children() if "LokyProcess" in str(p.cmdline())]
    study.kill()
    study.wait()
    assert files(tmp_path) == {} and (len(workers) == 2 or sys.platform == "win32")

    def gone(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(gone, workers)), 60)
    assert main(command(tmp_path, *LONGER, "--workers", "1")) == 0
    assert files(tmp_path) == undisturbed


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_files(tmp_path, start, undisturbed):
    distributed = pytest.importorskip("distributed")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    meeting, out = ["--scheduler-file", tmp_path / "scheduler.json"], tmp_path / "out"
    start("distributed.cli.dask_scheduler", *loopback, *meeting, "--port", 0)
    one_process = ["--no-nanny", "--nthreads", "1"]
    workers = [
        start("distributed.cli.dask_worker", *loopback, *meeting, *one_process) for _ in "ab"
    ]
    wait_for(lambda: meeting[1].exists() and meeting[1].read_text().rstrip().endswith("}"))
    address = json.loads(meeting[1].read_text())["address"]
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=300)
        study = start("irtlib", *command(out, *LONGER, "--scheduler", address))
        wait_for(lambda: any(out.glob("checkpoints/*.npz")))
        wait_for(lambda: all(client.processing().values()))
        workers[0].kill()
        assert files(out) == {}
        assert study.wait(300) == 0
        assert len(client.nthreads()) == 1
    assert files(out) == undisturbed


def test_a_scheduler_that_does_not_answer_gets_a_message(tmp_path, capsys):
    dask = pytest.importorskip("dask")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert main(command(tmp_path, *LONGER, "--scheduler", address)) == 1
    assert "No Dask scheduler answers" in capsys.readouterr().err


def test_results_of_other_settings_are_replaced_only_on_request(tmp_path, capsys):
    assert main(command(tmp_path, *TINY)) == 0
    first = files(tmp_path)
    assert main(command(tmp_path, *TINY)) == 0
    assert main(command(tmp_path, *TINY, "--seed", "1")) == 1
    assert "--overwrite" in capsys.readouterr().err and files(tmp_path) == first
    assert main(command(tmp_path, *TINY, "--seed", "1", "--overwrite")) == 0
    assert stored_results("recovery", tmp_path).runs[0]["seed"] == 1


def test_passes_add_up_to_one_run(tmp_path, capsys):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    assert main(command(whole, *TINY, "--models", "gpc", "os")) == 0
    assert main(command(parts, *TINY, "--models", "os")) == 0
    assert main(command(parts, *TINY, "--models", "gpc", "--add", "--seed", "1")) == 1
    assert "differ in their seed" in capsys.readouterr().err
    assert main(command(parts, *TINY, "--models", "gpc", "--add")) == 0
    assert main(command(parts, *TINY, "--models", "gpc", "--add")) == 1
    assert "already have" in capsys.readouterr().err
    assert main(command(parts, *TINY, "--models", "gpc", "--add", "--overwrite")) == 0
    added = stored_results("recovery", parts)
    assert len(added.runs) == 2
    for name, table in stored_results("recovery", whole).tables.items():
        pd.testing.assert_frame_equal(added[name], table)


def test_a_users_models_can_be_the_truth_and_their_names_stay_text(tmp_path):
    names = ["=1+1", "007", "NA", "d", "e", "f"]
    for slope in (1, 2):
        parameters = pd.DataFrame({"a": slope, "b1": -0.5, "b2": 0.5}, index=names)
        irtlib.model_from_parameters("gpc", parameters).save(tmp_path / f"{slope}.json")
    truth = ["--truth", str(tmp_path / "1.json"), str(tmp_path / "2.json")]
    assert main(command(tmp_path, *TINY, *truth, "--items", "6", "--models", "gpc")) == 0
    items = stored_results("recovery", tmp_path)["recovery_items"]
    assert items["item"][:6].tolist() == ["'=1+1", *names[1:]]
    kld = items.groupby("os_share").kld.mean()
    assert kld.is_unique and len(kld) == 3
