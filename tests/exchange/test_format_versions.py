"""The exports of every released format version import whole, and follow their users' edits."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from csisurvey.exchange.exporter import export_file
from csisurvey.exchange.importer import import_file
from csisurvey.exchange.manifest import VERSION
from csisurvey.survey.assemble import load_dataset, load_path, load_recordings
from csisurvey.survey.project import Project
from csisurvey.survey.surveyed_sender import SenderNeeded
from exchange_surveys import intel, logs_folder, saved, trimmed
from fixtures.make_exports import CARRIED, fill

FIXTURES = Path(__file__).parent.parent / "fixtures"
VERSIONS = pytest.mark.parametrize("version", range(1, VERSION + 1))


def unzipped(version, tmp_path):
    shutil.unpack_archive(FIXTURES / f"export-{version}.zip", tmp_path / "folder")
    return tmp_path / "folder"


def records(project):
    found = {}
    for capture in project.captures.values():
        listening = {node: feed.listening for node, feed in capture.feeds.items()}
        found[capture.id] = capture.simulated, listening, load_path(project, capture).tolist()
        for node, recording in load_recordings(project, capture).items():
            packets = recording.packets
            exact = packets.raw, packets.header, recording.row, packets.meta[["time_s", "sender", "key"]]
            found[capture.id, node] = [array.tobytes() for array in exact[:3]], exact[3].tolist()
    return found


@VERSIONS
@pytest.mark.parametrize("form", ["dataset", "folder"])
def test_an_export_imports_whole(tmp_path, version, form):
    source = FIXTURES / f"export-{version}.npz" if form == "dataset" else unzipped(version, tmp_path)
    import_file(source, tmp_path / "again.survey")
    with Project.open(tmp_path / "new.survey", create=True) as new, Project.open(tmp_path / "again.survey") as again:
        with new.edit("Survey") as edit:
            fill(edit)
        assert records(again) == records(new)
        assert again.selection.senders["card"] == (CARRIED,)


@VERSIONS
def test_a_trimmed_and_edited_dataset_is_followed(tmp_path, version):
    arrays = dict(np.load(FIXTURES / f"export-{version}.npz"))
    arrays = trimmed(arrays, arrays["capture"] != 1)
    arrays["csi"][arrays["capture"] == 2] *= 2
    import_file(saved(tmp_path / "edited.npz", arrays), tmp_path / "again.survey")
    with Project.open(tmp_path / "again.survey") as again:
        assert list(again.captures) == [2, 3]
        assert load_recordings(again, again.captures[3])["board"].packets.hardware == "esp32"
        np.testing.assert_allclose(load_dataset(again).csi, arrays["csi"], rtol=1e-5)


@VERSIONS
def test_a_trimmed_table_is_followed(tmp_path, version):
    table = unzipped(version, tmp_path) / "points.csv"
    table.write_text("\n".join(line for line in table.read_text().splitlines() if "capture0001" not in line))
    import_file(table, tmp_path / "again.survey")
    with Project.open(tmp_path / "again.survey") as again:
        assert list(again.captures) == [2, 3]


def test_the_busiest_sender_of_version_1_is_not_taken_for_the_surveyed_one(tmp_path):
    """That fixture has one capture, with labels: 12 packets of the carried device and 14 of a neighbour."""
    import_file(FIXTURES / "export-1-busiest.npz", tmp_path / "alone.survey")
    with Project.open(tmp_path / "alone.survey") as alone, pytest.raises(SenderNeeded):
        load_dataset(alone)

    import_file(logs_folder(tmp_path / "in", [(intel(1), 0, "card")]), tmp_path / "own.survey")
    export_file(tmp_path / "own.survey", tmp_path / "own.npz")
    import_file(tmp_path / "own.npz", tmp_path / "merged.survey")
    with Project.open(tmp_path / "merged.survey") as merged, merged.edit("Compare with the fixture") as edit:
        edit.change(edit.captures[1], simulated=True)
    import_file(FIXTURES / "export-1-busiest.npz", tmp_path / "merged.survey")
    with Project.open(tmp_path / "merged.survey") as merged:
        assert (len(merged.captures), merged.selection.training) == (2, (1,))
