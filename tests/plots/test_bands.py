import matplotlib.pyplot as plt
import numpy as np

import irtlib
from irtlib import plots


def test_each_band_has_its_curves_colour_and_limits():
    data = irtlib.load_dataset("nat2018").select(range(14, 20))
    model = irtlib.fit_smooth(data)
    item = data.items[data.codebook.sizes.argmax()]
    lower, upper = bands = irtlib.confidence_bands(model, data, [-1.0, 0.0, 2.0])
    ax = plots.plot_item(irtlib.fit_gpc(data), data.items[0], color="red")  # lines that aren't ours
    earlier = len(ax.lines)
    plots.plot_bands(model, item, bands, ax=ax)
    for score, line, band in zip(lower[item], ax.lines[earlier:], ax.collections, strict=True):
        heights = np.unique(band.get_paths()[0].vertices[:, 1])
        np.testing.assert_allclose(heights, np.unique([lower[item, score], upper[item, score]]))
        assert plt.matplotlib.colors.to_hex(band.get_facecolor()[0]) == line.get_color()
    plt.close("all")
