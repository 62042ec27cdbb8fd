import random
import sqlite3
from contextlib import closing

import pytest

from csisurvey.errors import SurveyError
from csisurvey.survey.assemble import load_recordings
from csisurvey.survey.project import Project
from csisurvey.survey.store import FORMAT_VERSION

PAGE = 4096


def everything(path):
    with Project.open(path) as project:
        heard = [load_recordings(project, capture) for capture in project.captures.values()]
        packets = [recording.to_bytes() for recordings in heard for recording in recordings.values()]
        return project.options, project.site, project.points, project.captures, packets


def damaged(good, chance):
    """Flip a bit, mostly where the structure and the items are; or lose, swap or cut off pages."""
    data, page = bytearray(good), chance.randrange(len(good) // PAGE) * PAGE
    item = good.index(b'{"', chance.randrange(good.rindex(b'{"floor"')))
    places = [chance.randrange(100), PAGE - chance.randrange(1, 500), page + chance.randrange(24)]
    places += [good.index(b'"xy"', min(item, good.rindex(b'"xy"'))) + chance.randrange(16), chance.randrange(len(good))]
    match chance.randrange(8):
        case 0:
            data[page : page + PAGE] = bytes(PAGE)
        case 1:
            other = chance.randrange(len(good) // PAGE) * PAGE
            data[page : page + PAGE] = good[other : other + PAGE]
        case 2:
            del data[chance.randrange(len(good)) :]
        case number:
            data[places[number - 3]] ^= 1 << chance.randrange(8)
    return bytes(data)


def test_damage_gives_a_message_or_the_right_data_and_is_never_made_worse(path):
    good, truth, chance, messages = path.read_bytes(), everything(path), random.Random(0), []
    for _ in range(400):
        path.write_bytes(bad := damaged(good, chance))
        try:
            assert everything(path) == truth
        except SurveyError as error:
            messages.append(str(error))
        assert path.read_bytes() == bad
    assert len(messages) > 200
    assert all(path.name in message for message in messages)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (f"PRAGMA user_version = {FORMAT_VERSION + 1}; CREATE TABLE new (x)", "newer version"),
        ("PRAGMA application_id = 7", "not a CSI Survey project"),
        ("DELETE FROM items WHERE kind = 'capture' AND id = 3", "damaged"),
        ("UPDATE items SET body = replace(body, '3.0', '8.0') WHERE kind = 'point'", "damaged"),
        ("CREATE TRIGGER t AFTER INSERT ON items BEGIN DELETE FROM blobs; END", "damaged"),
    ],
)
def test_a_file_that_is_not_as_we_wrote_it_is_refused_and_left_alone(path, change, message):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(change)
    before = path.read_bytes()
    with pytest.raises(SurveyError, match=message):
        Project.open(path, create=True)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_packets_whose_key_is_damaged_are_not_cleared_away_as_unused(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("UPDATE blobs SET key = 'x' || key WHERE rowid = 1")
    before = path.read_bytes()
    Project.open(path).close()
    assert path.read_bytes() == before
