"""The survey that a report is about, as all its sections see it."""

from functools import cached_property

from msgspec.structs import replace

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.verdicts import judge
from csisurvey.exchange.outgoing import Outgoing
from csisurvey.radio.packets import DATASET
from csisurvey.report.document import Errors
from csisurvey.report.text import inline_name
from csisurvey.site.layout import Site
from csisurvey.survey.items import Capture, hardware_in

LONGEST_NAME = 120  # letters, of a floor, a room or a node


class Subject:
    """Names come from `site`, where they hold no address. Captures that were set aside are in no count or map."""

    def __init__(self, out: Outgoing, errors: Errors) -> None:
        self.out, self.project = out, out.project
        self.site = _readable(out)
        self.floor_names = {floor.id: floor.name for floor in self.site.floors}
        selection = self.project.selection_if_any
        self.used = {*selection.training, *selection.tests} if selection else set(self.project.captures)
        self.captures = [capture for capture in out.contents.captures.values() if capture.id in self.used]
        self.hardware = hardware_in(self.project.captures[capture.id] for capture in self.captures)
        self.levels_in_dbm = DATASET not in self.hardware
        self.headline = errors.headline.on(self.site) if errors.headline else None
        self.others = [each.on(self.site) for each in errors.others]
        notes = [out.aliases.text(note) for note in errors.notes]
        self.why_no_headline = "" if errors.headline else notes.pop(0)
        self.notes = notes
        self.requirements = list(self.project.requirements.values())
        self.verdicts = judge(self.requirements, self.site, self.headline)

    @property
    def evaluations(self) -> list[Evaluation]:
        return [self.headline, *self.others] if self.headline else self.others

    @property
    def shown(self) -> Evaluation | None:
        """The fixes behind each floor's figures and maps. Like verdicts, they leave out revisits, unless all are."""
        return self.headline and (self.headline.new_points or self.headline)

    @cached_property
    def visits(self) -> dict[int, list[Capture]]:
        """Each point's captures, with those that were set aside."""
        return self.out.contents.visits()


def _readable(out: Outgoing) -> Site:
    site = out.contents.site
    names = [floor.name for floor in site.floors]
    floors = [
        floor if floor.name and names.count(floor.name) == 1 else replace(floor, name=out.floor_labels[floor.id])
        for floor in site.floors
    ]
    return Site(
        tuple(replace(floor, name=inline_name(floor.name, LONGEST_NAME)) for floor in floors),
        tuple(replace(shape, name=inline_name(shape.name, LONGEST_NAME)) for shape in site.shapes),
        tuple(replace(node, name=inline_name(node.name, LONGEST_NAME)) for node in site.nodes),
    )
