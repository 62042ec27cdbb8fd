import numpy as np

from wide_codec import WIDE_FLOAT, wide_packets


def sample():
    return WIDE_FLOAT.encode(wide_packets(0, 30, WIDE_FLOAT, width_mhz=20, antennas=2, rss_dbm=np.nan))
