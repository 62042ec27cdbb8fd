import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csisurvey.errors import SurveyError
from csisurvey.exchange import sheets, table_layout
from csisurvey.exchange.cells import as_text, from_text
from csisurvey.exchange.importer import import_file
from csisurvey.exchange.points_csv import read_table
from csisurvey.exchange.visits import find_logs, group_visits
from exchange_surveys import intel, logs_folder

CLEAN = "file,x,y,receiver,role\nlogs/café.dat,0.75,-1.5,Büro,train\nlogs/b.dat,1234.5,2.125,Büro,test\n"
EXPECTED = [("logs/café.dat", (0.75, -1.5), "Büro", "train"), ("logs/b.dat", (1234.5, 2.125), "Büro", "test")]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",").replace(",dat", ".dat")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "points.csv").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "points.csv").rows

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        SEMICOLONS,
        CLEAN.replace("role\n", "role\n,-,-,,---\n"),
        CLEAN.replace("role\n", "role\n,[mm],(m),,\n").replace("0.75", "750").replace("1234.5", "1234500"),
        "sep=;\n" + SEMICOLONS.replace("1234,5", "1.234,5"),
        SEMICOLONS.replace(";", "\t").replace("1234,5", "1\xa0234,5"),
        "Survey of 3 May, west wing,,,,\n,,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN + "# the door was open\n" + CLEAN.splitlines()[0],
        unicodedata.normalize("NFD", CLEAN).replace("-", "−").replace(",", " , "),
        ' Role,Y (cm),Note,X [m],File Name,RECEIVER\nTrain,-150,"two\nlines","0,75",logs/café.dat,Büro\n'
        "TEST,2125 mm,,1234.5 m,logs/b.dat,BÜRO,,\n",
    ],
)
def test_a_table_from_a_spreadsheet_reads_like_a_clean_one(read, text):
    assert [row[1:5] for row in read(text)] == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,x,y\na,1,5,2,5", "row 2 has more cells than the heading"),
        ('file,x,y\na,0.5,1\nb,"1,234",2', "row 3, x: “1,234” could mean 1.2340 or 1234"),
        ("Title\n\nfile;x;y\na;0,5;1.234", "row 4, y: “1.234” could mean"),
        ("file,x,y\na,,1", "row 2, x: the cell is empty"),
        ("file,x,y\na,nan,1", "row 2, x: “nan” is not a number"),
        ("file,x,y\na,1e999,1", "row 2, x: .* the limit"),
        ("file,x,y\n,1,1", "row 2 names no file"),
        ("file,x,y,role\na,1,1,validate", "row 2, role: “validate” is neither"),
        ("file,x,y,floor\na,1,1,G\nb,1,1,", "row 3 has no floor"),
        ('file,x,y,note\na,1,1,"open\nb,2,2,\nc,3,3,', "row 2 runs on"),
        ("file,x,y,X\na,1,1,1", "two columns called x"),
        ("file,x (px),y\na,1,1", "not in a known unit"),
        ("file,x,north\na,1,1", "row 1 has no column y"),
        ("", "no row is a heading"),
    ],
)
def test_doubt_names_the_row_and_the_cause(read, text, message):
    with pytest.raises(SurveyError, match=f"points.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("name", ["Büro", "Salón", "À-côté", "œuvre", "São João", "1°piso", "l’entrée", "Ø1"])
def test_one_accented_name_comes_out_right_in_a_short_or_long_table(read, encoding, name):
    assert read(f"file;x;y;receiver\r\n{name}.dat;1;2;{name}", encoding)[0][1:4] == (f"{name}.dat", (1, 2), name)
    plain = "".join(f"{n}.dat,{n},2,G\n" for n in range(60))
    assert read(f'"file",x,y,floor\n{plain}a,1,2,{name}\n', encoding)[-1].floor == name


def test_names_that_rest_on_a_guessed_encoding_are_shown(tmp_path):
    table = logs_folder(tmp_path / "site", [(intel(1), 0, "NAME")])
    text = table.read_text().replace("NAME", "Łódź")
    table.write_text(text, "cp1250")
    (note,) = import_file(table, tmp_path / "guessed.survey").notes
    assert "Windows-1252, which gives “£ódŸ”" in note
    table.write_text(text, "utf-16")
    assert not import_file(table, tmp_path / "certain.survey").notes


@pytest.mark.parametrize(("name", "encoding"), [("Кухня", "cp1251"), ("会議室、西", "shift_jis"), ("Büro", "cp850")])
def test_another_encoding_matters_only_in_cells_that_are_used(read, name, encoding):
    assert read(f"{name}\nfile,x,y,note\na,1,2,{name}", encoding)[0].xy == (1, 2)
    with pytest.raises(SurveyError, match=r"row 2: .*CSV UTF-8"):
        read(f"file,x,y,floor\na,1,2,{name}", encoding)


@pytest.mark.parametrize(("module", "limit"), [(table_layout, "MAX_TABLE_ROWS"), (sheets, "MAX_TABLE_BYTES")])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(SurveyError, match="limit"):
        read(CLEAN)


def visits(read, rows):
    """Group rows written as place, receiver and optional capture, such as “1a”; return their places in the table."""
    lines = [f"{n},{row[0]},0,{row[1]},{row[2:]}" for n, row in enumerate(rows.split())]
    grouped = group_visits(read("\n".join(["file,x,y,receiver,capture", *lines])))
    return " ".join("".join(row.file for row in visit) for visit in grouped)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1a 2a 1b 2b", "02 13"),
        ("1a 1b 1a 1b", "01 23"),
        ("1a 1a 1b 1b", "02 13"),
        ("1a 1b 1a", "01 2"),
        ("1a 2a 1a 1b", "0 1 23"),
        ("1ax 1ay 1by 2ax", "0 12 3"),
    ],
)
def test_rows_are_grouped_into_visits(read, rows, expected):
    assert visits(read, rows) == expected


def test_a_log_that_could_belong_to_either_visit_is_not_guessed(read):
    with pytest.raises(SurveyError, match=r"row 4: .* Add a capture column"):
        visits(read, "1a 1a 1b")
    with pytest.raises(SurveyError, match="rows 2 and 3 give one receiver two logs"):
        visits(read, "1ax 1ax")
    with pytest.raises(SurveyError, match=r"rows 2 and 3 .* one is train"):
        group_visits(read("file,x,y,receiver,role\n1,0,0,a,train\n2,0,0,b,test"))


@pytest.mark.parametrize(
    "name", ["logs\\café.dat", ".\\Logs\\CAFÉ.DAT", "C:\\Users\\me\\site\\logs\\café.dat", "/home/me/logs/café.dat"]
)
def test_logs_are_found_by_paths_from_other_systems(read, tmp_path, name):
    log = tmp_path / "logs" / unicodedata.normalize("NFD", "café.dat")
    log.parent.mkdir()
    log.write_bytes(b"1")
    assert list(find_logs(read(f"file,x,y\n{name},0,0"), tmp_path).values()) == [log]


def test_a_log_must_exist_and_have_one_row(read, tmp_path):
    (tmp_path / "a").write_bytes(b"1")
    with pytest.raises(SurveyError, match="row 3: there is no file b"):
        find_logs(read("file,x,y\na,0,0\nb,1,0"), tmp_path)
    with pytest.raises(SurveyError, match="row 2: there is no file"):
        find_logs(read("file,x,y\n.,0,0"), tmp_path)
    with pytest.raises(SurveyError, match="rows 2 and 3 both name"):
        find_logs(read("file,x,y\na,0,0\n./a,1,0"), tmp_path)


@given(st.text("=+-@'\ta1.", max_size=5))
def test_names_stay_text_in_a_spreadsheet_and_come_back_unchanged(name):
    cell = as_text(name)
    assert from_text(cell) == name
    assert not cell.startswith(("=", "@", "\t"))
    if cell.startswith(("+", "-")):
        assert float(cell) == float(name)
