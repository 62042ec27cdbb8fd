"""Real logs of FeitCSI, the Atheros CSI Tool and PicoScenes, against csiread and CSIKit."""

import csiread
import numpy as np
import pytest
from CSIKit.reader import FeitCSIBeamformReader, PicoScenesBeamformReader

from csisurvey.radio import senders
from csisurvey.radio.codecs.registry import CODECS
from csisurvey.radio.logs import read_log

HT_PILOTS, LEGACY_PILOTS = [7, 21, 34, 48], [5, 19, 32, 46]


def read(shared, name):
    path = shared / "data/other-hardware" / name
    decoded = read_log(path)
    assert (decoded.skipped_bytes, decoded.records) == (0, len(decoded.packets))
    return str(path), decoded.packets


def by_tone(packets):
    """Return the values as the peers order them: [packet, subcarrier, antenna, stream]."""
    return (packets.raw @ (1, 1j)).transpose(0, 3, 2, 1)


def addresses(octets):
    return [int.from_bytes(bytes(each)) for each in np.asarray(octets, np.uint8)]


@pytest.mark.parametrize("name", ["HT20_2452", "HT40_2452", "VHT80_5500", "HESU20_5500", "HESU160_5500"])
def test_feitcsi(shared, name):
    path, packets = read(shared, f"feitcsi-{name}.csi")
    peer = FeitCSIBeamformReader().read_file(path, interpolate=False)
    theirs = np.array([frame.csi_matrix for frame in peer.frames])
    measured = theirs.any(axis=(0, 2, 3))  # the pilots, which we leave out, are zero in every packet
    np.testing.assert_array_equal(by_tone(packets), theirs[:, measured])
    np.testing.assert_allclose(packets.meta["time_s"] - packets.meta["time_s"][0], peer.timestamps, atol=3e-6)
    assert (-packets.header["antenna_dbm"]).tolist() == [[frame.rssi_1, frame.rssi_2] for frame in peer.frames]
    assert packets.header["ftm_clock"].tolist() == [frame.ftm_clock for frame in peer.frames]
    assert packets.meta["sender"].tolist() == addresses([frame.source_mac for frame in peer.frames])
    assert set(packets.meta["width_mhz"]) == {int(peer.bandwidth)}
    assert len(CODECS["feitcsi"].tones_hz(int(peer.bandwidth), measured.sum())) == measured.sum()


def test_atheros(shared, tmp_path):
    path, packets = read(shared, "atheros.dat")
    (tmp_path / "export.dat").write_bytes(CODECS["atheros"].encode(packets))
    for log in (path, str(tmp_path / "export.dat")):
        peer = csiread.Atheros(log, 3, 2, pl_size=24, if_report=False)
        peer.read()
        # csiread takes each tone's values by antenna and then stream. The tool's source has them the other way round.
        np.testing.assert_array_equal(by_tone(packets), peer.csi.reshape(-1, 56, 2, 3).swapaxes(2, 3))
        fields = {"timestamp_us": peer.timestamp, "centre_mhz": peer.tx_channel, "rate": peer.Rate, "rssi": peer.rssi}
        for name, theirs in (fields | {"chain_rssi": np.c_[peer.rssi_1, peer.rssi_2, peer.rssi_3]}).items():
            np.testing.assert_array_equal(packets.header[name], theirs, name)
        assert packets.meta["sender"].tolist() == addresses(peer.payload[:, 10:16])
        np.testing.assert_array_equal(packets.meta["key"] & 0xFFFF, peer.payload[:, 22:24] @ (1, 256))
    assert set(packets.meta["channel"]) == {6}
    # The data agrees with the source: an antenna's gain varies from packet to packet, alike for both its streams.
    gain_db = 10 * np.log10(np.mean(np.abs(by_tone(packets)) ** 2, axis=1))
    assert all(np.corrcoef(gain_db[:, antenna].T)[0, 1] > 0.9 for antenna in range(3))


@pytest.mark.parametrize("card", ["iwl5300", "qca9300", "ax200"])
def test_picoscenes(shared, card):
    path, packets = read(shared, f"picoscenes-{card}.csi")
    peer = csiread.Picoscenes(path, {"CSI": (56, 3, 3)}, if_report=False)
    peer.read()
    header, meta, basic, mac = packets.header, packets.meta, peer.raw["RxSBasic"], peer.raw["StandardHeader"]
    fields = {"centre_mhz": "CenterFreq", "width_mhz": "PacketCBW", "mcs": "MCS", "noise": "NoiseFloor", "nrx": "NumRx"}
    for ours, theirs in fields.items():
        np.testing.assert_array_equal(header[ours], basic[theirs], ours)
    np.testing.assert_array_equal(meta["rss_dbm"], basic["RSSI"])
    assert header["chain_rssi"].tolist() == [list(each) for each in basic[["RSSI1", "RSSI2", "RSSI3"]].tolist()]
    named = meta["sender"] != 0
    assert (~named).sum() == (mac["ControlField"]["SubType"] == 12).sum()  # CTS frames
    assert (meta["sender"] & senders.ADDRESS_MASK)[named].tolist() == addresses(mac["Addr2"][named])
    keyed = (meta["key"] != 0) & ~senders.is_injector(meta["sender"])
    np.testing.assert_array_equal(meta["key"][keyed] >> 4 & 0xFFF, mac["Sequence"][keyed])

    ours = by_tone(packets)
    if card == "ax200":  # csiread drops the neighbours of three pilots in their place
        frames = PicoScenesBeamformReader().read_file(path).frames
        np.testing.assert_array_equal(packets.clock_us, peer.raw["MVMExtra"]["MuClock"])
        for values, frame, count in zip(ours, frames, meta["subcarriers"], strict=True):
            pilots = HT_PILOTS if len(frame.csi_matrix) == 56 else LEGACY_PILOTS
            np.testing.assert_array_equal(values[:count], np.delete(frame.csi_matrix, pilots, axis=0))
        return
    np.testing.assert_array_equal(packets.clock_us, basic["Timestamp"] % 2**32)
    tones_hz = CODECS["picoscenes"].tones_hz(20, ours.shape[1])
    np.testing.assert_array_equal(tones_hz, peer.raw["CSI"]["SubcarrierIndex"][0, : ours.shape[1]] * 312_500)
    if card == "iwl5300":
        # Chains 0, 1 and 2 are on antennas C, A and B. csiread reads one bit too few of that, and keeps their order.
        assert set(header["antenna_sel"]) == {0b01_00_10}
        ours = ours[:, :, [2, 0, 1]]
    np.testing.assert_array_equal(ours, peer.raw["CSI"]["CSI"][tuple(map(slice, ours.shape))])
