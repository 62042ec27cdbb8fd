import time

import numpy as np
import pytest

import wide_codec
from csisurvey.capture.source import Receiver, Source
from csisurvey.gui.ids import Dock
from csisurvey.gui.live.tree import FIRST_LEVEL


class WideRadio(Source):
    label = "A wide radio"

    def __init__(self, rss_dbm):
        self.rss_dbm = rss_dbm

    def run(self, sink, stop):
        while not stop.wait(0.05):
            packets = wide_codec.wide_packets(0, 2, rss_dbm=self.rss_dbm, start_s=time.time() - 0.02)
            sink.deliver(Receiver("wide", "wide"), packets)


@pytest.mark.parametrize("rss_dbm", [-50, np.nan])
def test_four_wide_antennas_are_plotted_and_only_a_known_level_is_shown(open_window, monkeypatch, rss_dbm):
    wide_codec.register(monkeypatch)
    user = open_window()
    panel = user.window.features.receivers
    user.window.show_dock(Dock.RECEIVERS)
    user.workspace.hub.add(WideRadio(rss_dbm))
    user.wait(lambda: panel.plots.isVisible() and len(panel.plots.amplitudes[3].getData()[1]))
    assert [curve.xData[-1] for curve in panel.plots.amplitudes + panel.plots.phases] == [1984] * 7
    user.wait(lambda: "wide" in panel.tree.items_by_address)
    row = panel.tree.items_by_address["wide"]
    assert [row.text(FIRST_LEVEL + antenna) for antenna in range(4)] == ["" if np.isnan(rss_dbm) else "-56"] * 4
    assert panel.tree.isColumnHidden(FIRST_LEVEL + 3) == np.isnan(rss_dbm)
