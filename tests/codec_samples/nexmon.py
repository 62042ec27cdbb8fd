import numpy as np

from nexmon_device import datagram, frame_of, pcap, spectrum, timed


def sample():
    rng = np.random.default_rng(0)
    frames = [frame_of(rng, number, 20, cores=2, streams=2, chip="4358") for number in (1, 2)]
    frames += [frame_of(rng, number, 40, chip="4366c0", rssi=None) for number in (3, 4)]
    frames += [[datagram(spectrum(rng, 80, filled=range(6, 59)), 5)], frame_of(rng, 6, 80, chip="4339")]
    frames += [frame_of(rng, number) for number in range(7, 70)]
    return pcap(timed([each for frame in frames for each in frame]))
