"""Changes since the survey that are known outright. Within a band, CSI alone does not betray a change of channel."""

from collections.abc import Mapping
from typing import NamedTuple

from csisurvey.radio.packets import Packets
from csisurvey.survey.assemble import load_recordings
from csisurvey.survey.items import Setup, StoredModel
from csisurvey.survey.project import Project
from csisurvey.survey.setups import comparable, difference


def reported_channels(streams: Mapping[str, Packets]) -> dict[str, int]:
    """Return the channel of each node's last packet, where its hardware tells. An ESP32 does, and a 5300 does not."""
    told = {node: p.header for node, p in streams.items() if len(p) and "channel" in (p.header.dtype.names or ())}
    return {node: channel for node, header in told.items() if (channel := int(header["channel"][-1]))}


class Circumstances(NamedTuple):
    setup: Setup
    channels: dict[str, int]

    @staticmethod
    def of(project: Project, model: StoredModel) -> "Circumstances":
        """Return those of the last capture that a model was trained on."""
        known = [c for c in project.captures.values() if c.role == "train" and (c.started or 0) <= model.trained]
        if not known:
            return Circumstances(project.setup, {})
        last = comparable(known)[0][-1]
        recordings = load_recordings(project, last)
        return Circumstances(last.setup, reported_channels({node: r.packets for node, r in recordings.items()}))

    def changed_channel(self, channels: Mapping[str, int]) -> str:
        """Say which node is on another channel than in the survey, or return an empty string."""
        changed = (node for node, channel in channels.items() if self.channels.get(node, channel) != channel)
        return next((f"{node} is on channel {channels[node]}, not {self.channels[node]}" for node in changed), "")

    def change(self, setup: Setup, channels: Mapping[str, int]) -> str:
        return difference(self.setup, setup) or self.changed_channel(channels)
