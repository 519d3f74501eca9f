import numpy as np
import pandas as pd
from bs4 import BeautifulSoup

from irtlib.publishing import kit


def test_a_table_has_one_row_of_headings_and_aligns_whole_columns(monkeypatch):
    shown = []
    monkeypatch.setattr(kit, "display", lambda content, **_: shown.append(content["text/html"]))
    frame = pd.DataFrame({"<b>check</b>": ["weak", "q3"], "theta": [-1.0, np.inf]})
    kit.table(frame.rename_axis("item"))

    table = BeautifulSoup(shown[0], "html.parser")
    assert [cell.text for cell in table.select("thead th")] == ["item", "<b>check</b>", "theta"]
    assert [cell.text for cell in table.select("td.words")] == ["weak", "q3"]
    assert [cell.text for cell in table.select("td:not(.words)")] == ["−1.00", "∞"]
