"""Intel 5300 records and ESP32 lines written bit by bit, independently of the codecs."""

import struct

import numpy as np

INJECTOR_ADDRESS = bytes.fromhex("0016ea123456")


def record(code, body, order="big"):
    return (len(body) + 1).to_bytes(2, order) + bytes([code]) + body


def csi_body(chains, count=1, timestamp=0, selection=0x24, rate=0x100, rssi=(30, 31, 32)):
    """Pack integers shaped [subcarrier, chain, stream, (real, imaginary)]."""
    _, nrx, ntx, _ = chains.shape
    bits = sum(
        int.from_bytes(tone.astype("i1").tobytes(), "little") << n * (3 + 16 * nrx * ntx) + 3
        for n, tone in enumerate(chains)
    )
    size = 60 * nrx * ntx + 12
    header = struct.pack("<IHHBB3BbBBHH", timestamp, count, 0, nrx, ntx, *rssi, -127, 40, selection, size, rate)
    return header + bits.to_bytes(size, "little")


def random_chains(seed, nrx=3, ntx=1):
    return np.random.default_rng(seed).integers(-128, 128, (30, nrx, ntx, 2))


def frame(payload, address=INJECTOR_ADDRESS, sequence=0):
    return b"\x08\0\0\0" + address + address + b"\xff" * 6 + struct.pack("<H", sequence << 4) + payload + b"FCS."


def log_records(count, order="big", frames=True):
    """Return each packet's bytes, for a log of mixed sizes."""
    return [
        (record(0xC1, frame(b"%8d" % n + bytes(20)), order) if frames else b"")
        + record(0xBB, csi_body(random_chains(n, 3, 1 + n % 3 // 2), n + 1, 1000 * n), order)
        for n in range(count)
    ]


def esp32_line(variant, values, timestamp=1000, secondary=1):
    common = f"-53,11,1,0,1,0,1,0,0,0,0,-95,0,2,{secondary},{timestamp},0,83,0"
    spaced, quoted = " ".join(map(str, values)), ",".join(map(str, values))
    return {
        "tool": f"CSI_DATA,AP,3C:71:BF:6D:2A:78,{common},0,80.363225,384,[{spaced} ]\r\n",
        "esp-csi": f'CSI_DATA,7,3c:71:bf:6d:2a:78,{common},{len(values)},1,"[{quoted}]"\n',
        "c5": f'CSI_DATA,7,3c:71:bf:6d:2a:78,-53,11,-96,12,30,11,{timestamp},47,0,{len(values)},0,"[{quoted}]"\n',
    }[variant].encode()
