from csisurvey.radio.packets import Packets
from wide_codec import WIDE, wide_packets


def sample():
    narrow = wide_packets(1, 4, width_mhz=20, streams=2, antennas=2, start_s=1.8e9 - 1)
    return WIDE.encode(Packets.join([narrow, wide_packets(0, 26)]))
