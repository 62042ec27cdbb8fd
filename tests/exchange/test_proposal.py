"""A folder with no table, from the command line and from Python."""

import csv
import shutil

import pytest

import csisurvey
from csisurvey.cli.main import main
from csisurvey.errors import SurveyError
from csisurvey.exchange import log_folder
from csisurvey.exchange.points_csv import read_table
from csisurvey.exchange.visits import find_logs
from exchange_surveys import esp, named_logs, visits_in


def rows_of(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def rewrite(table, rows):
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def test_importing_a_bare_folder_only_proposes_until_the_table_is_named(tmp_path, capsys):
    names = ["train/x1.5_y2_ap1.dat", "train/x1.5_y2_ap2.dat", "test/x-1_y0_ap1.dat", "test/x-1_y0_ap2.dat"]
    folder, project = named_logs(tmp_path / "site", names), tmp_path / "site.survey"
    table = folder / "proposed-points.csv"
    assert main(["import", str(folder), str(project)]) == 1
    assert f"csi-survey import {table} {project}" in capsys.readouterr().err
    table.write_bytes(edited := table.read_bytes().replace(b",1.5,", b",1.25,"))
    assert main(["import", str(folder), str(project)]) == 1
    assert main(["propose", str(folder)]) == 1
    assert "never replaced" in capsys.readouterr().err
    assert table.read_bytes() == edited
    assert not project.exists()
    assert main(["import", str(table), str(project)]) == 0
    assert visits_in(project) == [((-1, 0), "test", ["ap1", "ap2"]), ((1.25, 2), "train", ["ap1", "ap2"])]


def test_a_labelled_point_needs_its_position_typed_once(tmp_path):
    names = [f"rx{receiver}/{point}.dat" for receiver in (1, 2) for point in ("p1", "p1_run2", "p2")]
    proposal = csisurvey.propose_table(named_logs(tmp_path / "site", names), tmp_path / "elsewhere.csv")
    survey = csisurvey.Survey(tmp_path / "site.survey", create=True)
    with pytest.raises(SurveyError, match="propose_table"):
        survey.add(tmp_path / "site")
    rows = rows_of(proposal.table)
    rows[0] |= {"x": 1, "y": 2}
    rewrite(proposal.table, rows)
    with pytest.raises(SurveyError, match="row 4, x: the cell is empty"):
        survey.add(proposal.table)
    rows[2] |= {"x": 3, "y": 4}
    rewrite(proposal.table, rows)
    survey.add(proposal.table)
    assert visits_in(survey.path) == [(xy, "train", ["rx1", "rx2"]) for xy in ((1, 2), (1, 2), (3, 4))]
    rows[1] |= {"x": 1, "y": 2.5}
    rewrite(proposal.table, rows)
    with pytest.raises(SurveyError, match="row 5, x: the cell is empty"):
        survey.add(proposal.table)


def test_an_unexplained_word_must_be_explained(tmp_path, capsys):
    folder = named_logs(tmp_path / "site", [f"{side}/0{x}_01.dat" for side in ("north", "south") for x in (1, 2)])
    project = str(tmp_path / "site.survey")
    assert main(["propose", str(folder), str(tmp_path / "labels.csv")]) == 0
    assert "leading zeros" in capsys.readouterr().err
    options = ["--numbers", "positions", "--step", "50cm"]
    assert main(["propose", str(folder), str(tmp_path / "open.csv"), *options]) == 0
    assert main(["import", str(tmp_path / "open.csv"), project]) == 1
    assert "“unexplained” tells them apart" in capsys.readouterr().err
    assert main(["propose", str(folder), str(folder / "points.csv"), *options, "--unexplained", "receiver"]) == 0
    assert main(["import", str(folder), project]) == 0
    assert visits_in(tmp_path / "site.survey") == [((x, 0.5), "train", ["north", "south"]) for x in (0.5, 1)]


def test_names_stay_text_and_come_back_unchanged(tmp_path):
    names = ["=1+1.dat", "-1_2.dat", "@a.dat", "#3.dat", "007", "3-4", "1e5", " b.dat", "'=c.dat", "é,;ü 会.dat"]
    folder = named_logs(tmp_path / "site", names)
    table = csisurvey.propose_table(folder, numbers="labels").table
    rows = rows_of(table)
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "@", "+", "-"))]
    assert all(row["file"].startswith(("./", "é")) for row in rows)
    rewrite(table, [row | {"x": x, "y": 0} for x, row in enumerate(rows)])
    assert {path.name for path in find_logs(read_table(table).rows, folder).values()} == set(names)


def test_the_reader_of_logs_decides_which_files_are_logs(tmp_path, monkeypatch):
    folder = named_logs(tmp_path / "site", ["p10.dat", "p2.odd", ".hidden/p3.dat", "._p2.dat"])
    csisurvey.write_log(folder / "p1.csv", esp(1))
    (folder / "p4.dat").touch()
    (folder / "p5.dat").write_text("This was overwritten by mistake.\n" * 9)
    (folder / "notes.md").touch()
    (folder / "old.csv").write_text("file,x,y\np10.dat,0,0\n")
    found = log_folder.list_logs(folder)
    assert found.files == ["p1.csv", "p2.odd", "p4.dat", "p10.dat"]
    table, unreadable, others = found.notes
    assert table.startswith("old.csv is a table of logs")
    assert unreadable.startswith("Left out 1 file that cannot be read. p5.dat")
    assert others.endswith("“notes.md”.")
    (empty := tmp_path / "empty").mkdir()
    with pytest.raises(SurveyError, match="no log with CSI"):
        csisurvey.propose_table(empty)
    assert not list(empty.iterdir())
    monkeypatch.setattr(log_folder, "MAX_FOLDER_FILES", 3)
    with pytest.raises(SurveyError, match="limit"):
        log_folder.list_logs(folder)


def test_a_folders_own_table_is_used_and_a_second_is_named(tmp_path):
    folder = named_logs(tmp_path / "site", ["1_2.dat"])
    (folder / "Points.TSV").write_text("file\tx\ty\n1_2.dat\t5\t6\n")
    csisurvey.Survey(tmp_path / "one.survey", create=True).add(folder)
    assert visits_in(tmp_path / "one.survey")[0][0] == (5, 6)
    shutil.copy(folder / "Points.TSV", folder / "points.csv")
    with pytest.warns(UserWarning, match="Imported points.csv, and not “Points.TSV”"):
        csisurvey.Survey(tmp_path / "two.survey", create=True).add(folder)
