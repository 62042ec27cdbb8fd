"""A log that cannot be read never passes for a receiver that heard nothing."""

import gzip
import io
import pickle
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image

from csisurvey.capture.replay import Replay
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.radio.logs import read_log
from radio_samples import csi_body, esp32_line, frame, log_records, random_chains, record

BODY = csi_body(random_chains(0))
GOOD_RECORD = record(0xBB, BODY)
LONG_RECORD = record(0xBB, BODY[:20] + b"\1" * 7 + BODY[20:])
FRAME = record(0xC1, frame(bytes(1400)))
GOOD_LINE = esp32_line("esp-csi", range(128))
FIVE_VALUES = esp32_line("esp-csi", range(5))
BOOT = b"rst:0x1 (POWERON_RESET),boot:0x13\nI (29) boot: ESP-IDF v5.1\n"

UNREADABLE = {
    "extra bytes": (LONG_RECORD * 20, "each is 7 bytes longer"),
    "one whole record": (LONG_RECORD, "each is 7 bytes longer"),
    "among large frames": ((FRAME + LONG_RECORD) * 20, "each is 7 bytes longer"),
    "no header": (record(0xBB, b"\7" * 212) * 20, "headers do not give"),
    "few records": (GOOD_RECORD * 3 + LONG_RECORD * 100, "only 3 of its"),
    "five values": (FIVE_VALUES * 20, "too few values: 5"),
    "one whole line": (BOOT + FIVE_VALUES, "too few values: 5"),
    "more columns": (GOOD_LINE.replace(b",7,", b",7,0,unknown,", 1) * 20, "27 columns"),
    "base64": ((GOOD_LINE.split(b'"')[0] + b"4hTjFOQU5RTm\n") * 20, "no whole array"),
    "lost values": (GOOD_LINE.replace(b"60,61,", b"") * 20, "lost or gained"),
    "amplitudes": (GOOD_LINE.replace(b",60,", b",60.5,") * 20, "only amplitudes"),
    "no mark": (BOOT + GOOD_LINE.removeprefix(b"CSI_DATA,") * 20, "do not start with"),
    "few lines": (GOOD_LINE * 2 + FIVE_VALUES * 98, "only 2 of its 100"),
    "few lines run together": (GOOD_LINE * 2 + FIVE_VALUES.rstrip() * 98, "only 2 of its 100"),
}
READABLE = {
    "frames only": (FRAME * 20, 0),
    "frames and a cut record": (FRAME * 20 + GOOD_RECORD[:100], 0),
    "a tail of zeros": (GOOD_RECORD * 3 + bytes(100_000), 3),
    "half damaged": (GOOD_RECORD * 10 + LONG_RECORD * 15, 10),
    "little-endian": (b"".join(log_records(20, "little")), 20),
    "bytes after the CSI": (record(0xBB, BODY + b"\1" * 3) * 20, 20),
    "18 bytes after the CSI": (record(0xBB, BODY + b"\1" * 18) * 20, 20),
    "semicolons": (b"type,id\n" + GOOD_LINE.replace(b",", b";") * 20, 20),
    "saved by pandas": (b"0," + GOOD_LINE.replace(b",-53,11,", b",-53.0,11.0,"), 1),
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
    assert "7 bytes longer" in capsys.readouterr().err
    with pytest.raises(SurveyError, match=r"bad\.dat"):
        Replay({"A": good, "B": bad})


def test_info_agrees_that_one_cut_record_is_an_empty_log(tmp_path, capsys):
    assert main(["info", "--json", str(saved(tmp_path, GOOD_RECORD[:100]))]) == 0
    assert '"packets": 0' in capsys.readouterr().out


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def as_tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        member = tarfile.TarInfo("a.dat")
        member.size = 20 * len(GOOD_RECORD)
        archive.addfile(member, io.BytesIO(GOOD_RECORD * 20))


def as_zip(file):
    with zipfile.ZipFile(file, "w") as archive:  # stored, so the records inside could pass for a damaged log
        archive.writestr("a.dat", GOOD_RECORD * 20)


FOREIGN = {
    r"archive \(.zip\). Unpack": written(as_zip),
    r"archive \(.tar\). Unpack": written(as_tar),
    r"archive \(.gz\). Unpack": gzip.compress(GOOD_RECORD * 20),
    r"picture \(.png\). If it is a floor plan": written(lambda file: Image.new("L", (9, 9)).save(file, "png")),
    "PDF": written(lambda file: Image.new("L", (9, 9)).save(file, "pdf")),
    "workbook": written(openpyxl.Workbook().save),
    "NumPy archive": written(lambda file: np.savez(file, csi=np.ones(9))),
    "NumPy array": written(lambda file: np.save(file, np.ones(9))),
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(600),
    r"MATLAB 7.3 .*'-v7'": b"MATLAB 7.3 MAT-file".ljust(512) + b"\x89HDF\r\n\x1a\n",
    "pickle": pickle.dumps({"csi": [1]}),
    "a project": (Path(__file__).parents[1] / "fixtures/version-1.survey").read_bytes(),
    "table of logs. Import": b"file,x,y\na.dat,1,2\n",
    "table of numbers": (b"12.5," * 90 + b"\n") * 9,
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
    "web page": b"\n\n<!DOCTYPE html><html>" + GOOD_LINE,
    "JSON": b'{"type": "FeatureCollection"}',
    "side file": np.array([(1_700_000_000, 1000 * n) for n in range(20)], "<u4").tobytes(),
    "it is text": "Заметки об измерениях\n".encode() * 20,
    "text, and not a log": b'if "CSI_DATA" in line:\n    parse(line)\n',
    "another tool": np.random.default_rng(0).bytes(5000),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_a_file_that_is_no_log_is_called_by_its_name(tmp_path, name):
    with pytest.raises(SurveyError, match=f"a.log.*{name}"):
        read_log(saved(tmp_path, FOREIGN[name]))


def test_import_names_an_archive(tmp_path, capsys):
    assert main(["import", str(saved(tmp_path, written(as_zip), "logs.zip")), str(tmp_path / "a.survey")]) == 1
    assert "logs.zip is an archive (.zip). Unpack it" in capsys.readouterr().err
