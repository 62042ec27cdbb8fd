"""A points.csv under other headings reads like the clean one, or is refused; its rows are never merged silently."""

import pytest

from csisurvey.errors import SurveyError
from csisurvey.exchange.points_csv import read_table
from csisurvey.exchange.visits import group_visits


@pytest.fixture
def read(tmp_path):
    def read(heading, line, copies=("a", "b"), places=4):
        """Read a table with a line for each copy at each place. `n` counts its rows."""
        cases = [(place, copy) for place in range(places) for copy in copies]
        lines = [line.format(n=n, place=place, copy=copy) for n, (place, copy) in enumerate(cases)]
        (tmp_path / "points.csv").write_text("\n".join([heading, *lines]))
        return read_table(tmp_path / "points.csv").rows

    return read


@pytest.mark.parametrize(
    "heading",
    [
        "path,pos_x,pos_y,AP,level,split",
        "Log file,X position,Y position,rx,Storey,Set",
        "filepath,posX (m),posY (m),node_id,Floor number,subset",
        "log,x_coord,y_coord,Access point,LEVEL,train/test",
        "File,loc.x,loc.y,sensor name,floor_id,Type",
    ],
)
def test_usual_names(read, heading):
    line = "{n}.dat,{place},2,{copy},-1,test"
    assert read(heading, line) == read("file,x,y,receiver,floor,role", line)


def test_the_documented_name_outranks_others_and_a_constant_column_yields(read):
    rows = read("path,file,x,y,node,receiver", "logs,{n}.dat,{place},0,{copy}{copy},{copy}")
    assert (rows[1].file, rows[1].receiver) == ("1.dat", "b")
    assert read("file,x,y,AP,rx", "{n},{place},0,router,{copy}")[1].receiver == "b"


def test_a_node_that_names_the_point_is_no_receiver(read):
    assert {row.receiver for row in read("file,x,y,node", "{n},{place},0,N{place}")} == {""}


def test_whole_numbers_with_a_decimal_point(read):
    rows = read("file,x,y,floor,simulated", "{n},{place},0,{copy},{copy}", ("1", "1.0"))
    assert {(row.floor, row.simulated) for row in rows} == {("1", True)}
    with pytest.raises(SurveyError, match="row 2, simulated: “maybe” is neither"):
        read("file,x,y,simulated", "{n},{place},0,maybe")


@pytest.mark.parametrize("levels", [("-45", "-61"), ("-45.5 dBm", "-8 dBm")])
def test_a_level_in_dbm_is_no_floor(read, levels):
    assert {row.floor for row in read("file,x,y,level", "{n},{place},0,{copy}", levels)} == {""}


@pytest.mark.parametrize("word", ["val", "Validation", "eval", "holdout"])
def test_other_words_for_held_out_rows(read, word):
    assert [row.role for row in read("file,x,y,split", "{n},{n},0,{copy}", ("train", word), 1)] == ["train", "test"]


@pytest.mark.parametrize(
    ("heading", "line"),
    [
        ("file,x,y,unit", "{n},150,250,cm"),
        ("file,x (cm),y,Units", "{n},150,250,CM"),
        ("file,x (cm),y", "{n},150,2.5 m"),
        ("file,x (m),y", "{n},1.5,2.5"),
        ("file,x,y,unit", "{n},1.5,2.5,laptop"),
    ],
)
def test_units(read, heading, line):
    assert read(heading, line)[0].xy == pytest.approx((1.5, 2.5))


def test_a_session_keeps_visits_apart_but_may_hold_several(read):
    def sizes(line, copies):
        return [len(visit) for visit in group_visits(read("file,x,y,rx,run", line, copies, places=1))]

    assert sizes("{n},0,0,{copy}", ("a,1", "b,2", "c,2")) == [1, 2]
    assert sizes("{n},0,0,{copy},monday", "abab") == [2, 2]
    assert sizes("{n},0,0,{copy},{n}", "abc") == [3]


@pytest.mark.parametrize(
    ("heading", "line", "copies", "message"),
    [
        ("file,x,y,box", "{n},{place},0,{copy}", "ab", "rows 2 and 3 .* “box” tells them apart .* Rename it"),
        ("file,x,y,id", "{n},{place},0,{copy}", "123", "“id” tells them apart"),
        ("file,x,y,mac", "{n},{place},0,02:00:00:00:00:0{copy}", "12", "“mac” tells them apart"),
        ("file,,x,y", "{n},{copy},{place},0", "ab", "a column with no heading"),
        ("file,x,y,receiver,Etage", "{n},{place},0,{copy}", ("a,EG", "b,EG", "a,OG", "b,OG"), "rows 2 and 4 .*Etage"),
        ("file,x,y,receiver,unit", "{n},{place},0,r,{copy}", ("north", "south"), "“unit” tells them apart"),
        ("file,x,y,AP,rx", "{n},{place},0,{copy}", ("a,1", "a,2", "b,1"), "“AP” and “rx” could each be receiver"),
        ("file,x,y,level", "{n},{place},0,{copy}", ("38", "41"), "could hold floors or signal levels"),
        ("file,x,y,rx,level", "{n},{place},0,{copy},{n}", "ab", "could hold floors or signal levels"),
        ("file,x,y,split", "{n},{n},0,{copy}", ("train", "val", "test"), "row 3, role: .* could mean train or test"),
        ("file,x,y,split", "{n},{n},0,{copy}", ("train", "tset"), "row 3, role: “tset” is neither"),
        ("file,x (cm),y", "{n},150,250", "a", "row 2, y: it has no unit, though “x .cm.” has"),
        ("file,x,y,unit", "{n},150,250,{copy}", ("cm", ""), "row 3, x: it has no unit"),
        ("file,x,y,unit", "{n},150,250,px", "a", "“px” is not a known unit"),
        ("file,x (m),y (m),unit", "{n},150,250,cm", "a", "the unit column says cm"),
        ("file,x,y", "p{place}_ap{copy}.dat,{place},0", "12", "rows 2 and 3 .* no receiver column"),
        ("file,x,y", "rx-{copy}/{place}.dat,{place},0", ("north", "south"), "no receiver column"),
    ],
)
def test_refused_with_the_column_and_the_remedy(read, heading, line, copies, message):
    with pytest.raises(SurveyError, match=message):
        read(heading, line, copies)


@pytest.mark.parametrize(
    ("heading", "line", "copies"),
    [
        ("file,x,y,id", "{n},{place},0,{n}", "ab"),
        ("file,x,y,Note", "{n},{place},0,{copy}", ("first", "again")),
        ("file,x,y,Bemerkung", "{n},{place},0,{copy}", ("die Tür war offen", "")),
        ("file,x,y,when", "{n},{place},0,{copy}", ("2024-05-03", "2024-05-04")),
        ("file,x,y,when", "{n},{place},0,{copy}", ("9:30", "14:00")),
        ("file,x,y,room", "{n},{place},0,R{place}", "ab"),
        ("file,x,y,receiver,channel", "{n},{place},0,{copy}", ("a,1", "b,6")),
        ("file,x,y,temperature", "{n},{place},0,2{place}.{copy}", "15"),
        ("file,x,y", "ap1/map{place}_visit{copy}.dat,{place},0", "12"),
    ],
)
def test_remarks_row_numbers_and_times_on_repeat_visits_are_ignored(read, heading, line, copies):
    assert len(read(heading, line, copies)) == 8


@pytest.mark.parametrize("typed", ["ap22", "ap 2", "pa2", "ap3"])
def test_a_receivers_name_mistyped_in_one_row(tmp_path, typed):
    table = tmp_path / "points.csv"
    clean = "file,x,y,receiver\n" + "".join(f"p{at}_ap{ap}.dat,{at},0,ap{ap}\n" for at in range(4) for ap in (1, 2))
    table.write_text(clean.replace(",1,0,ap2", f",1,0,{typed}"))
    with pytest.raises(SurveyError, match=f"row 5: the receiver “{typed}” is in no other row, and “ap2” is missing"):
        read_table(table)
    table.write_text(clean.replace("p1_ap2.dat,1,0,ap2", f"p1_{typed}.dat,1,0,{typed}"))
    assert read_table(table).rows[3].receiver == typed
