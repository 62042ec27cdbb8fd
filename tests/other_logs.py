"""Records of FeitCSI, the Atheros CSI Tool and PicoScenes, written as each tool's source says and without our codecs.

CSI is given as integers, [stream, antenna, tone, (real, imaginary)], with every tone that the card reports.
"""

import struct

import numpy as np

SENDER = bytes.fromhex("a4c3f0857e21")
LEGACY, HT, VHT, HE = range(4)  # as PicoScenes numbers them; Intel's rate flags count from 1
IWL5300, QCA9300, AX200, USRP = 0x5300, 0x9300, 0x2000, 0x1234


def random_csi(seed, tones, antennas=2, streams=1, largest=500):
    return np.random.default_rng(seed).integers(-largest, largest, (streams, antennas, tones, 2))


def data_frame(sequence, sender=SENDER, payload=bytes(range(1, 41))):
    return b"\x88\x01\x2c\x00" + b"\x02" * 6 + sender + b"\x04" * 6 + struct.pack("<H", sequence % 4096 << 4) + payload


def _bit_stream(values, bits):
    return ((values[..., None] >> np.arange(bits)) & 1).astype(np.uint8)


def ten_bit(csi):
    by_tone = csi.transpose(2, 0, 1, 3)[..., ::-1]
    return np.packbits(_bit_stream(by_tone, 10), bitorder="little").tobytes()


def sixteen_bit(csi):
    return csi.swapaxes(0, 1).astype("<i2").tobytes()


def eight_bit(csi):
    bits = _bit_stream(csi.transpose(2, 1, 0, 3), 8).reshape(30, -1)
    return np.packbits(np.pad(bits, ((0, 0), (3, 0))), bitorder="little").tobytes()


def feitcsi_record(csi, clock_us, width_mhz=20, form=HT, sender=SENDER, loss_db=(47, 50), wall_us=0):
    streams, antennas, tones, _ = csi.shape
    body, head = sixteen_bit(csi), bytearray(272)
    rate = (form + 1) << 8 | (20, 40, 80, 160).index(width_mhz) << 11
    struct.pack_into("<IIIQ", head, 0, len(body), 4, clock_us * 320 % 2**32, wall_us)
    struct.pack_into("<BB4xI4xII6s14xII", head, 46, antennas, streams, tones, *loss_db, sender, clock_us % 2**32, rate)
    return bytes(head) + body


def atheros_record(csi, clock_us, frame, order="<", rssi=(52, 38, 51, 36), mhz=2437, error=0):
    """With no `csi`, this is the record of a packet that the card did not measure."""
    streams, antennas, tones, _ = (0, 3, 56, 2) if csi is None else csi.shape
    body = b"" if csi is None else ten_bit(csi)
    status = (clock_us, len(body), mhz, error, 0, 0x80, tones == 114, tones, antennas, streams, *rssi, len(frame))
    record = struct.pack(f"{order}QHH11BH", *status) + body + frame
    return struct.pack(f"{order}H", len(record)) + record


def segment(name, version, body):
    inside = bytes([len(name)]) + name + struct.pack("<H", version) + body
    return struct.pack("<I", len(inside)) + inside


def _rxs_basic(version, device, clock_us, wall_ns, form, width_mhz, streams, antennas, levels_dbm):
    body = struct.pack("<HQ", device, clock_us) + struct.pack("<Q", wall_ns) * (version >= 4)
    if version < 3:
        body += struct.pack("<H", 5180)
    else:
        body += struct.pack("<H", 5170 + width_mhz // 2) * (1 + (version >= 5)) + struct.pack("<HH", 5180, width_mhz)
    body += struct.pack("<bHH4B", form, width_mhz, 800, 0, streams, 0, antennas) + b"\1\0" * (version >= 2)
    levels = [level + 95 * (version < 3) for level in levels_dbm]
    return body + struct.pack("<5b", -95, *levels) + b"\x80" * 5 * (version >= 5)


def _csi_segment(version, device, form, width_mhz, csi, antenna_sel):
    streams, antennas, tones, _ = csi.shape
    packed = {IWL5300: eight_bit, QCA9300: ten_bit}.get(device, sixteen_bit)(csi)
    body = struct.pack("<H", device) + b"\x43" * (version >= 4) + struct.pack("<bHQ", form, width_mhz, 5180 * 10**6)
    body += bytes(9) * (version >= 5) + struct.pack("<QIHBBB", width_mhz * 10**6, 312500, tones, streams, antennas, 0)
    body += b"\1\0" * (version >= 3) + bytes([antenna_sel]) + b"\0\0" * (version >= 2)
    return body + struct.pack("<I", len(packed)) + packed


def picoscenes_frame(
    csi,
    clock_us,
    frame,
    device=AX200,
    width_mhz=20,
    form=HT,
    versions=(1, 3, 4),
    wall_ns=0,
    levels_dbm=(-45, -47, -50, -52),
    antenna_sel=0x24,
    more=(),
):
    """`versions` are those of the frame, RxSBasic and CSI. `more` segments follow the CSI."""
    basic = _rxs_basic(versions[1], device, clock_us, wall_ns, form, width_mhz, *csi.shape[:2], levels_dbm)
    segments = [
        segment(b"RxSBasic\0", versions[1], basic),
        segment(b"ExtraInfo\0", 1, bytes(4)),
        segment(b"CSI\0", versions[2], _csi_segment(versions[2], device, form, width_mhz, csi, antenna_sel)),
        *more,
    ]
    if device == AX200:  # the firmware's own header, which FeitCSI logs too
        segments.append(segment(b"MVMExtra\0", 1, struct.pack("<H", 272) + feitcsi_record(csi, clock_us)[:272]))
    body = struct.pack("<IHB", 0x20150315, versions[0], len(segments))
    if versions[0] == 1:
        body += b"".join(segments) + frame
    else:  # an aggregate of the same frame twice
        body += struct.pack("<H", 2) + b"".join(segments) + (struct.pack("<I", len(frame)) + frame) * 2
    return struct.pack("<I", len(body)) + body
