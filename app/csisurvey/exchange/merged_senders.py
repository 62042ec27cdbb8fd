"""Keeping senders apart when an export joins a project. Each export numbers its labels afresh."""

import re
from collections.abc import Sequence

from csisurvey.errors import SurveyError
from csisurvey.exchange.aliases import with_senders
from csisurvey.exchange.extras import Extras
from csisurvey.radio.senders import FIRST_LABEL, is_injector, is_label, spelling
from csisurvey.survey.items import Capture, Senders
from csisurvey.survey.project import Edit
from csisurvey.survey.recording import Recording
from csisurvey.survey.surveyed_sender import heard_in, transmitter_of

NAMED_BY_LABEL = re.compile(r"sender \d+")


class MergedSenders:
    """The export's surveyed sender takes the label of the project's. Its other labels get numbers of their own."""

    def __init__(self, edit: Edit, ours: Senders, extras: Extras) -> None:
        self._edit, self._extras, self._ours = edit, extras, ours
        self._heard_before = heard_in(edit.captures.values())
        self._nodes_before = {node for capture in edit.captures.values() for node in capture.feeds}
        self._theirs = extras.surveyed_senders() if self._heard_before else extras.manifest.senders
        self._labels_taken = max(filter(is_label, self._heard_before), default=FIRST_LABEL) - FIRST_LABEL
        pairs = [(transmitter_of(self._theirs), transmitter_of(ours))]
        pairs += [(senders, ours.get(node, ())) for node, senders in self._theirs.items()]
        self._same_device = {_label(theirs): _label(own) for theirs, own in pairs if _label(theirs) and _label(own)}

    def relabelled(self, recording: Recording) -> Recording:
        if not self._labels_taken:
            return recording
        labels = filter(is_label, set(recording.packets.meta["sender"].tolist()))
        return with_senders(recording, {old: self._same_device.get(old, old + self._labels_taken) for old in labels})

    def finish(self, added: Sequence[Capture], shares_captures: bool) -> None:
        """Carry over who was surveyed, and refuse a merge that would pass one device off as another."""
        if not added:
            return
        if not shares_captures:
            self._check_node_names(added)
        heard = heard_in(added)
        edit, exported = self._edit, self._extras.manifest.options
        theirs, ours = transmitter_of(self._theirs), transmitter_of(self._ours)
        if not self._labels_taken and any(map(is_label, heard)):
            # Beside labelled neighbours, an injector is settled among the labels.
            edit.change(edit.options, sender_label=exported.sender_label or _label(theirs) or _address(theirs))
        elif _label(theirs) and _label(ours):
            edit.change(edit.options, sender_label=_label(ours))
        their_address, our_address = _address(theirs), _address(ours)
        if theirs and our_address in heard and our_address != their_address:
            raise SurveyError(
                f"Nothing was imported: the project surveys {spelling(our_address)}, which the export heard but did "
                "not survey. Import it into a new project."
            )
        # A chosen injector would outrank the label that the project surveys. Any other address is settled apart.
        only_labels_before = all(map(is_label, self._heard_before)) and not is_injector(exported.sender)
        agreed = our_address == their_address or only_labels_before or not self._heard_before
        if exported.sender and not edit.options.sender and agreed:
            edit.change(edit.options, sender=exported.sender)

    def _check_node_names(self, added: Sequence[Capture]) -> None:
        shared = self._nodes_before & {node for capture in added for node in capture.feeds}
        unknowable = sorted(filter(NAMED_BY_LABEL.fullmatch, shared))
        if len(unknowable) > 1:
            raise SurveyError(
                f"Nothing was imported: the export's {', '.join(unknowable[:8])} need not be the project's, since each "
                "export numbers them afresh. Name those nodes before exporting, or export with --addresses."
            )


def _label(senders: Sequence[int]) -> int:
    return next(filter(is_label, senders), 0)


def _address(senders: Sequence[int]) -> int:
    return next((sender for sender in senders if not is_label(sender)), 0)
