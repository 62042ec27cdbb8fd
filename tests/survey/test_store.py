import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from csisurvey.survey.store import sqlite_uri


@pytest.mark.skipif(sys.platform == "win32", reason="makes a file whose own name is a whole Windows path")
@pytest.mark.parametrize(
    "name",
    [
        r"\\server\share\site.survey",
        r"\\?\UNC\server\share\site.survey",
        r"C:\Surveys\Büro #2\100%25 done.survey",
        r"\\server\share$\what?mode=ro&%41#.survey",
    ],
)
def test_sqlite_is_given_exactly_the_windows_path(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    uri = sqlite_uri(PureWindowsPath(name))
    with pytest.raises(sqlite3.OperationalError, match="unable to open"):  # it never makes a file
        sqlite3.connect(uri, uri=True)
    Path(name).touch()
    with closing(sqlite3.connect(uri, uri=True)) as db:
        db.execute("CREATE TABLE written (one)")
    assert [(path.name, path.stat().st_size > 0) for path in tmp_path.iterdir()] == [(name, True)]
