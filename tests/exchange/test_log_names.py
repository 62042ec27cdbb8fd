"""What is proposed from logs' names, written the ways that people write them."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csisurvey.exchange.log_names import Reading, read_names


def logs(names, **reading):
    return read_names(names.split("  "), Reading(**reading)).logs


def column(names, field, **reading):
    return [getattr(log, field) for log in logs(names, **reading)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("x1.5_y2_ap3.dat  x-0.5_y-12_ap3.dat", [(1.5, 2), (-0.5, -12)]),
        ("X=1,5 Y=2.dat  X=0 Y=-3,25.dat", [(1.5, 2), (0, -3.25)]),
        ("x1p5y2p25.csv  xm1p5yn2.csv  xneg3_yminus4", [(1.5, 2.25), (-1.5, -2), (-3, -4)]),
        ("x1_5_y2_0.dat  x0_5_y3_25.dat", [(1.5, 2), (0.5, 3.25)]),
        ("x1_y2_1.dat  x1_y2_2.dat", [(1, 2), (1, 2)]),
        ("x-1_y-2.dat  x-0_y-3.dat", [(1, 2), (0, 3)]),
        ("x-1_y2.dat  x-2_y2.dat", [(-1, 2), (-2, 2)]),
        ("y2_x1.dat  y4_x3.dat", [(1, 2), (3, 4)]),
        ("x1/y2/log.dat  x3/y4/log.dat", [(1, 2), (3, 4)]),
        ("x150cm_y20cm.dat  x1my2m.dat  x150_y20cm.dat", [(1.5, 0.2), (1, 2), (1.5, 0.2)]),
        ("3_4.dat  0_12.dat", [(3, 4), (0, 12)]),
        ("3_4.dat  -1_2.dat  2_-1.dat", [(3, 4), (-1, 2), (2, -1)]),
        ("3-4.dat  -1-2.dat  2--1.5.dat", [(3, 4), (-1, 2), (2, -1.5)]),
        ("pos-1_2.dat  pos-3_4.dat", [(1, 2), (3, 4)]),
        ("pos-1_2.dat  pos3_4.dat", [(-1, 2), (3, 4)]),
        ("(1,2).dat  csi (-1.5, 2).dat", [(1, 2), (-1.5, 2)]),
        ("1p5_2p0.dat  m0p5_3p0.dat", [(1.5, 2), (-0.5, 3)]),
        ("1,5_2,5.dat  2_3.dat  0,5_1.dat", [(1.5, 2.5), (2, 3), (0.5, 1)]),
        ("1,5_2,5.dat  0,5_1,5.dat", [(1.5, 2.5), (0.5, 1.5)]),
        ("1.5_2.5  3_4", [(1.5, 2.5), (3, 4)]),
        ("ap1_3_4.dat  ap_2_3_4.dat  5_6_ap2_run1.dat", [(3, 4), (3, 4), (5, 6)]),
        ("esp32_3_4.csv  esp32_5_6.csv", [(3, 4), (5, 6)]),
        ("2024-05-01_12-30-05_3_4.dat  20240502T0930_5_6.dat", [(3, 4), (5, 6)]),
        ("p01_3_4.dat  p02_5_6.dat", [(3, 4), (5, 6)]),
        ("room1/0,1.txt  room1/2,3new.txt  room1/empty.txt", [(0, 1), (2, 3), None]),
    ],
)
def test_positions(names, expected):
    assert column(names, "xy") == expected


@pytest.mark.parametrize(
    "names",
    [
        "rx2/p07.csv  rx2/p08.csv",
        "7.dat  8.dat",
        "d02_p02_l01.dat  d03_p01_l02.dat",
        "ref_254_1.pcap  test_256_2.pcap",
        "p1_2.dat  p2_2.dat",
        "point_1_2.dat  point_2_3.dat",
        "room1_2.dat  room2_1.dat",
        "n1_2.dat  n2_1.dat",
        "01_02.dat  02_01.dat",
        "1,5_2.dat  0,5_1.dat",
        "2024_05_01_10_12.dat  2024_05_01_10_15.dat",
        "1_2_3.dat  2_3_4.dat",
        "log.all_csi.6.7.6",
        "sample_0x1_ap.dat  sample_0x5_64_3000.dat",
        "2024_05_01.dat  2024_05_02.dat",
        "csi_12-30.dat  csi_12-05.dat",
        "tx1_rx2.dat  tx2_rx2.dat",
        "2.4_20_a.dat  2.4_20_b.dat  2.4_20_c.dat",
        "  ".join(f"{point}_{repeat}.dat" for point in range(1, 9) for repeat in (1, 2)),
    ],
)
def test_a_number_that_may_be_a_label_is_not_a_position(names):
    assert set(column(names, "xy")) == {None}
    assert all(column(names, "point"))


def test_the_user_has_the_last_word_on_numbers_and_their_unit():
    assert column("01_02.dat  02_01.dat", "xy", numbers="positions", step_m=0.6) == [(0.6, 1.2), (1.2, 0.6)]
    assert column("3_4.dat  5_6.dat", "xy", numbers="labels") == [None, None]
    assert column("x1m_y2m.dat", "xy", step_m=0.6) == [(1, 2)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("rx2/p07.csv  rx10/p07.csv", ["rx2", "rx10"]),
        ("p1_AP1.dat  p2_ap_1.dat  p3_ap01.dat  p3ap2.dat", ["AP1", "AP1", "AP1", "ap2"]),
        ("esp32_lab/1_2_rxA.csv  esp32_lab/1_2_rxB.csv", ["rxA", "rxB"]),
        ("1_2_ap_north.dat  1_2_ap_south.dat", ["ap_north", "ap_south"]),
        ("esp32_lab/1_2.csv  esp32_lab/3_4.csv", ["", ""]),
        ("node1.dat  node2.dat  node3.dat", ["", "", ""]),
        ("map1.dat  gap2.dat", ["", ""]),
    ],
)
def test_receivers(names, expected):
    assert column(names, "receiver") == expected


def test_the_projects_own_receivers_are_recognised():
    assert column("door/1_2.dat  Desk/1_2.dat", "receiver", receivers=("Door", "Desk", "1")) == ["Door", "Desk"]
    assert column("1_2_ap01.dat  1_2_ap02.dat", "receiver", receivers=("AP 1",)) == ["AP 1", "ap02"]


def test_roles_floors_and_visits():
    assert column("train/1_2.dat  Test/1_3.dat  1_4_test.dat  1_5.dat", "role") == ["train", "test", "test", "train"]
    assert column("train/1_2.dat  val/1_3.dat  test/1_4.dat", "role") == ["train", "val", "test"]
    assert column("test1.dat  test2.dat  latest.dat", "role")[2] == "train"
    assert column("test1.dat  test2.dat", "role") == ["train", "train"]
    assert column("floor1/1_2.dat  floor2/1_2.dat", "floor") == ["floor1", "floor2"]
    names = "1_2.dat  1_2_run2.dat  1_2 (3).dat  day2/1_2_rep1.dat  2024-05-01/1_2.dat"
    assert column(names, "visit") == ["", "run2", "(3)", "day2 rep1", "2024-05-01"]
    assert column("1_2.dat  1_2b.dat  3_4.dat", "visit") == ["", "b", ""]


def test_logs_of_one_place_share_a_point():
    names = "rx1/p07.csv  rx2/p07.csv  rx1/p07_run2.csv  rx1/p08.csv  test/rx1/p07.csv"
    assert column(names, "point") == ["p07", "p07", "p07", "p08", "test p07"]
    assert len(set(column("csi_20240501_120301.dat  csi_20240501_120410.dat", "point"))) == 2


@pytest.mark.parametrize("place", ["1_2  3_4  5_6", "p1  p2  p3"])
def test_a_word_that_may_be_a_receiver_or_a_visit_is_left_to_the_user(place):
    names = "  ".join(f"{side}/{name}.dat" for name in place.split() for side in ("north", "south"))
    sides = ["north", "south"] * 3
    assert column(names, "unexplained") == sides
    assert not any(column(names, "receiver") + column(names, "visit"))
    for meaning in ("receiver", "visit", "floor"):
        assert column(names, meaning, unexplained=meaning) == sides
    assert len(set(column(names, "point", unexplained="receiver"))) == 3
    assert len(set(column(names, "point", unexplained="place"))) == 6


@given(st.lists(st.lists(st.sampled_from([*"xy01.,p_-m/ (|²٣", "ap", "test", "run"])).map("".join), min_size=1))
def test_any_names_can_be_read(names):
    assert [log.file for log in read_names(names, Reading(numbers="positions")).logs] == names


@pytest.mark.parametrize("site", ["esp32-lab", "corridors", "classroom", "office", "nexmon-corridor"])
def test_real_names_never_contradict_their_own_table(shared, site):
    with (shared / "data" / site / "points.csv").open() as file:
        rows = list(csv.DictReader(file))
    proposed = read_names([row["file"] for row in rows], Reading()).logs
    positions_of = {}
    for row, log in zip(rows, proposed, strict=True):
        xy = float(row["x"]), float(row["y"])
        assert log.xy == (xy if site == "esp32-lab" else None)
        assert log.receiver == row.get("receiver", "")
        assert positions_of.setdefault((log.point, log.unexplained), xy) == xy
    if site == "corridors":
        assert len(positions_of) == 52
    if site == "nexmon-corridor":
        assert [log.role for log in proposed] == [row["role"] for row in rows]
