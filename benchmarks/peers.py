"""Running a peer's script, and stopping an operation that outlasts its limit."""

import os
import queue
import signal
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

_SETUP_SECONDS = 300


def time_peer(command: list[str], folder: Path, limits: dict[str, float]) -> Iterator[dict]:
    """A row for each operation in `limits` that the peer has.

    Its `outcome` is "measured", "failed", or "stopped", when `seconds` is only a lower bound.
    """
    waiting = dict(limits)
    while waiting:
        process = subprocess.Popen(
            [*command, str(folder), *waiting],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        lines: queue.Queue[str] = queue.Queue()
        threading.Thread(target=_forward, args=(process, lines), daemon=True).start()
        row, version = None, ""
        try:
            while line := lines.get(timeout=limits[row["operation"]] if row else _SETUP_SECONDS):
                match line.strip().split("|"):
                    case ["version", version]:
                        pass
                    case ["start", name]:
                        row = {"operation": name, "version": version, "outcome": "failed"}
                        del waiting[name]
                    case ["done", _, seconds, likelihood]:
                        row |= {"outcome": "measured", "seconds": float(seconds)}
                        row["log_likelihood"] = float(likelihood)
                    case ["end", _]:
                        yield row
                        row = None
        except queue.Empty:
            os.killpg(process.pid, signal.SIGKILL)
            if row and row["outcome"] != "measured":
                row |= {"outcome": "stopped", "seconds": limits[row["operation"]]}
        process.wait()
        if not version:
            raise SystemExit(f"Could not run {' '.join(command)}: is its package installed?")
        if row is None:
            return
        yield row


def _forward(process: subprocess.Popen, lines: queue.Queue) -> None:
    for line in process.stdout:
        lines.put(line)
    lines.put("")
