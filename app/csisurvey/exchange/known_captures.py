"""The captures that a project held before an import, so that none is added twice."""

import hashlib
from collections import defaultdict

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.incoming import Visit
from csisurvey.exchange.whole_visits import WholeVisits
from csisurvey.radio.packets import DATASET
from csisurvey.survey.items import Capture
from csisurvey.survey.places import coordinates
from csisurvey.survey.project import Edit
from csisurvey.survey.recording import Recording


class KnownCaptures:
    """Knows them by their CSI, whatever position or role they are given."""

    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._unread: dict[int, list[tuple[str, Capture]]] = defaultdict(list)  # blobs, by packet count
        self._holders: dict[bytes, set[int]] = defaultdict(set)  # captures' ids, by the digest of a recording
        self._empty: dict[tuple, Capture] = {}  # by place, since they have no CSI to be known by
        self._whole = WholeVisits(edit)
        self._by_summary = {_summary(capture): capture for capture in edit.captures.values()}
        for capture in edit.captures.values():
            for feed in capture.feeds.values():
                if feed.blob:
                    self._unread[feed.packets].append((feed.blob, capture))
            if not capture.rows:
                place = coordinates(capture.floor, edit.points[capture.point].xy) if capture.point else ()
                self._empty[place] = capture

    def same_as(self, visit: Visit, floor: int) -> Capture | None:
        heard = [recording for recording in visit.recordings.values() if len(recording.row)]
        if not heard:
            return self._empty.get(coordinates(floor, visit.place) if isinstance(visit.place, tuple) else ())
        if visit.series and (whole := self._whole.begun_in(visit)):
            if not all(map(self._whole.holds, heard)):
                raise _partly_known(whole.id)
            return whole
        for recording in heard:
            for blob, capture in self._unread.pop(len(recording.row), ()):
                self._holders[digest_of(Recording.from_bytes(self._edit.read_blob(blob)))].add(capture.id)
        if not self._holders:
            return None
        holders = [self._holders.get(digest_of(recording), set()) for recording in heard]
        if holding_all := set.intersection(*holders):
            return self._edit.captures[min(holding_all)]
        # Two captures of a dataset can share a link's values, where it fills silence with a constant.
        if any(holders) and heard[0].packets.hardware != DATASET:
            raise _partly_known(min(set.union(*holders)))
        return None

    def exported_as(self, visit: Visit) -> Capture | None:
        """Find the capture that a trimmed one was exported from, since its CSI alone would not show it."""
        origin = visit.origin
        if origin is None or origin.started is None:
            return None
        remaining = sum(len(recording.row) for recording in visit.recordings.values())
        if remaining == sum(feed.packets for feed in origin.feeds.values()):
            return None
        return self._by_summary.get(_summary(origin))


def _partly_known(capture: int) -> SurveyError:
    return SurveyError(
        f"Nothing was imported: the project's capture {capture} has some of the same logs as a capture in the file, "
        "but not all. Delete that capture first, or import into a new project."
    )


def _summary(capture: Capture) -> tuple:
    return capture.started, capture.rows, tuple((feed.packets, feed.rss_dbm) for feed in capture.feeds.values())


def digest_of(recording: Recording) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(recording.packets.raw).tobytes()).digest()
