"""What a project held before an import, and how the newcomers relate to it."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from csisurvey.errors import SurveyError
from csisurvey.exchange.aliases import with_senders
from csisurvey.exchange.incoming import Visit
from csisurvey.radio.senders import is_label
from csisurvey.survey.items import Capture, Senders
from csisurvey.survey.places import coordinates
from csisurvey.survey.project import Edit
from csisurvey.survey.recording import Recording


class Present:
    """The captures that a project had before the import, known by their CSI whatever they are labelled."""

    def __init__(self, edit: Edit, senders: Senders) -> None:
        self._edit = edit
        self._unread: dict[int, list[tuple[str, Capture]]] = defaultdict(list)  # blobs, by packet count
        self._read: dict[bytes, set[int]] = defaultdict(set)
        self._empty: dict[tuple, Capture] = {}
        self._labels = {node: next(filter(is_label, names), 0) for node, names in senders.items()}
        self._floors = {capture.floor for capture in edit.captures.values()}
        self.nodes = [node.name for node in edit.nodes.values()]
        for capture in edit.captures.values():
            for feed in capture.feeds.values():
                if feed.blob:
                    self._unread[feed.packets].append((feed.blob, capture))
            if not capture.rows:
                self._empty[coordinates(capture.floor, edit.points[capture.point].xy) if capture.point else ()] = (
                    capture
                )

    def twin(self, visit: Visit, floor: int) -> Capture | None:
        heard = [recording for recording in visit.recordings.values() if len(recording.row)]
        if not heard:
            return self._empty.get(coordinates(floor, visit.place) if isinstance(visit.place, tuple) else ())
        for recording in heard:
            for blob, capture in self._unread.pop(len(recording.row), ()):
                self._read[_digest(Recording.from_bytes(self._edit.read_blob(blob)))].add(capture.id)
        holders = [self._read.get(_digest(recording), set()) for recording in heard] if self._read else [set()]
        if twins := set.intersection(*holders):
            return self._edit.captures[min(twins)]
        # Two captures of a dataset can share a link's values, where it fills silence with a constant.
        if any(holders) and heard[0].packets.hardware != "dataset":
            raise SurveyError(
                f"Nothing was imported: the project's capture {min(set.union(*holders))} has some of the same logs as "
                "a capture in the file, but not all. Delete that capture first, or import into a new project."
            )
        return None

    def check_nodes(self, nodes: Sequence[str], floor: int) -> None:
        """Refuse captures that share no receiver with their floor's survey, which nearly always means other names."""
        if nodes and floor in self._floors and set(nodes).isdisjoint(self.nodes):
            raise SurveyError(
                f"Nothing was imported: the file's receivers are {', '.join(nodes[:20])}, but the project's are "
                f"{', '.join(self.nodes[:20])}. Give them the same names. If they really are other receivers, "
                "place them on the plan first, or import onto another floor."
            )

    def relabelled(self, node: str, recording: Recording, labels: Mapping[str, int]) -> Recording:
        """Give an export's surveyed sender the label that the project's has. Each export numbers senders afresh."""
        ours, theirs = self._labels.get(node, 0), labels.get(node, 0)
        if ours and is_label(theirs) and ours != theirs:
            return with_senders(recording, {theirs: ours, ours: theirs})
        return recording


def _digest(recording: Recording) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(recording.packets.raw).tobytes()).digest()
