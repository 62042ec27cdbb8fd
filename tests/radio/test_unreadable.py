"""A log that cannot be read never passes for a receiver that heard nothing."""

from pathlib import Path

import pytest

from csisurvey.capture.replay import Replay
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.radio.logs import read_log
from radio_samples import csi_body, esp32_line, frame, log_records, random_chains, record

BODY = csi_body(random_chains(0))
GOOD_RECORD = record(0xBB, BODY)
LONG_RECORD = record(0xBB, BODY[:20] + b"\1" * 18 + BODY[20:])
FRAME = record(0xC1, frame(bytes(1400)))
GOOD_LINE = esp32_line("esp-csi", range(128))
FIVE_VALUES = esp32_line("esp-csi", range(5))
BOOT = b"rst:0x1 (POWERON_RESET),boot:0x13\nI (29) boot: ESP-IDF v5.1\n"

UNREADABLE = {
    "extra bytes": (LONG_RECORD * 20, "each is 18 bytes longer"),
    "one whole record": (LONG_RECORD, "each is 18 bytes longer"),
    "among large frames": ((FRAME + LONG_RECORD) * 20, "each is 18 bytes longer"),
    "little-endian": (b"".join(log_records(20, "little", frames=False)), "little-endian"),
    "little-endian frames": (b"".join(log_records(20, "little")), "little-endian"),
    "no header": (record(0xBB, b"\7" * 212) * 20, "headers do not give"),
    "few records": (GOOD_RECORD * 3 + LONG_RECORD * 100, "only 3 of its"),
    "five values": (FIVE_VALUES * 20, "too few values: 5"),
    "one whole line": (BOOT + FIVE_VALUES, "too few values: 5"),
    "more columns": (GOOD_LINE.replace(b",7,", b",7,0,unknown,", 1) * 20, "27 columns"),
    "base64": ((GOOD_LINE.split(b'"')[0] + b"4hTjFOQU5RTm\n") * 20, "no whole array"),
    "lost values": (GOOD_LINE.replace(b"60,61,", b"") * 20, "lost or gained"),
    "spreadsheet": (b"type,id\n" + GOOD_LINE.replace(b",", b";") * 20, "spreadsheet"),
    "no mark": (BOOT + GOOD_LINE.removeprefix(b"CSI_DATA,") * 20, "do not start with"),
    "few lines": (GOOD_LINE * 2 + FIVE_VALUES * 98, "only 2 of its 100"),
    "few lines run together": (GOOD_LINE * 2 + FIVE_VALUES.rstrip() * 98, "only 2 of its 100"),
}
READABLE = {
    "frames only": (FRAME * 20, 0),
    "frames and a cut record": (FRAME * 20 + GOOD_RECORD[:100], 0),
    "a tail of zeros": (GOOD_RECORD * 3 + bytes(100_000), 3),
    "half damaged": (GOOD_RECORD * 10 + LONG_RECORD * 15, 10),
    "boot messages": (BOOT * 50, 0),
    "heading": (BOOT + b"type,role,mac,len,CSI_DATA,timestamp\n", 0),
    "cut line": (BOOT + GOOD_LINE[:300] + b"\n" + BOOT, 0),
    "one line among messages": (BOOT * 50 + GOOD_LINE, 1),
}


def saved(folder: Path, content: bytes, name="a.log") -> Path:
    (folder / name).write_bytes(content)
    return folder / name


@pytest.mark.parametrize("name", UNREADABLE)
def test_refused_with_the_cause(tmp_path, name):
    content, cause = UNREADABLE[name]
    with pytest.raises(SurveyError, match=f"a.log .*{cause}"):
        read_log(saved(tmp_path, content))


@pytest.mark.parametrize("name", READABLE)
def test_silence_and_ordinary_damage_are_read(tmp_path, name):
    content, packets = READABLE[name]
    assert len(read_log(saved(tmp_path, content)).packets) == packets


def test_import_info_and_replay_name_the_log(tmp_path, capsys):
    good, bad = saved(tmp_path, GOOD_RECORD * 20, "good.dat"), saved(tmp_path, LONG_RECORD * 20, "bad.dat")
    table = saved(tmp_path, b"file,x,y,receiver\ngood.dat,1,1,A\nbad.dat,1,1,B\n", "points.csv")
    assert main(["import", str(table), str(tmp_path / "a.survey")]) == 1
    assert "row 3: bad.dat holds Intel 5300 records that cannot be read" in capsys.readouterr().err
    assert not (tmp_path / "a.survey").exists()
    assert main(["info", str(bad)]) == 1
    assert "18 bytes longer" in capsys.readouterr().err
    with pytest.raises(SurveyError, match=r"bad\.dat"):
        Replay({"A": good, "B": bad})


def test_info_agrees_that_one_cut_record_is_an_empty_log(tmp_path, capsys):
    assert main(["info", "--json", str(saved(tmp_path, GOOD_RECORD[:100]))]) == 0
    assert '"packets": 0' in capsys.readouterr().out
