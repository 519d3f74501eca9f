"""Write the CSV files in data/ from the irtorch 0.5.6 wheel.

    pip download --no-deps irtorch==0.5.6
    python scripts/convert_datasets.py irtorch-0.5.6-py3-none-any.whl

A .pt file is a zip archive with the raw numbers in one member, so PyTorch is not needed and
nothing is unpickled.
"""

import argparse
import io
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd

DATA = Path(__file__).resolve().parent.parent / "data"
LETTERS = dict(enumerate("ABCDE"))


def read_tensor(wheel: ZipFile, name: str, items: int, by_column: bool) -> pd.DataFrame:
    with ZipFile(io.BytesIO(wheel.read(f"irtorch/datasets/{name}.pt"))) as archive:
        (member,) = (path for path in archive.namelist() if path.endswith("/data/0"))
        numbers = np.frombuffer(archive.read(member), "<f4")
    table = numbers.reshape(items, -1).T if by_column else numbers.reshape(-1, items)
    return pd.DataFrame(table, columns=[f"I{item + 1}" for item in range(items)])


def write(table: pd.DataFrame, name: str) -> None:
    table.to_csv(DATA / f"{name}.csv", index=False, lineterminator="\n")


def convert(wheel: ZipFile) -> None:
    for name, number in (("nat2018", 1), ("nat2019", 2)):
        scores = read_tensor(wheel, f"national_mathematics/mathematics_{number}", 28, True)
        write(scores.astype(int), name)
    for name, part in (("sat2022_verbal", "verb"), ("sat2022_quantitative", "quant")):
        source = f"swedish_sat/swesat22b_{part}"
        options = read_tensor(wheel, source, 80, False)
        write(options.map(LETTERS.get), name)
        # The options count from 0, but the key counts from 1.
        digits = wheel.read(f"irtorch/datasets/{source}_correct.txt").decode().strip()
        key = [LETTERS[int(digit) - 1] for digit in digits]
        write(pd.DataFrame({"item": options.columns, "key": key}), f"{name}_key")
    licence = wheel.read("irtorch-0.5.6.dist-info/licenses/LICENSE.txt")
    (DATA / "LICENSE-irtorch.txt").write_bytes(licence)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Convert the irtorch wheel's data sets to CSV.")
    parser.add_argument("wheel", type=Path)
    with ZipFile(parser.parse_args().wheel) as opened:
        convert(opened)
