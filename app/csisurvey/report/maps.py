"""The maps of a floor."""

import io
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.colors import Colormap, ListedColormap, to_hex, to_rgb
from PIL import Image

from csisurvey.evaluate.evaluation import Evaluation
from csisurvey.evaluate.figures import ERROR_COLOURS, FAILS, PASSES
from csisurvey.evaluate.heatmap import Heatmap, heatmap
from csisurvey.evaluate.layers import reception
from csisurvey.evaluate.weak_spots import WeakSpot
from csisurvey.exchange.outgoing import role_of
from csisurvey.report.backdrop import upright_plan
from csisurvey.report.document import INK, WIDTH, Picture, Pictures, Raster
from csisurvey.report.sheet import Mark, Sheet
from csisurvey.report.subject import Subject
from csisurvey.report.text import inline_name
from csisurvey.site import passages
from csisurvey.site.geometry import polygon, shapes_of, wall_segments
from csisurvey.site.layout import PASSAGES, Floor, ShapeKind
from csisurvey.site.names import room_name
from csisurvey.site.plans.snapping import outline
from csisurvey.site.plans.transforms import corners
from csisurvey.survey.assemble import load_path


class Space(NamedTuple):
    """The most that a map may take of a page, in points. A taller one could leave the page before it nearly empty."""

    width: float  # with its axes
    height: float  # of the plan alone


ALONE = Space(WIDTH, 320)
ABOVE, BELOW = Space(WIDTH, 260), Space(WIDTH, 170)  # with a floor's tables, they fill a page
SIDE_BY_SIDE, SMALL = Space(WIDTH / 2 - 6, 360), Space(WIDTH / 2 - 6, 210)
LEFT, TOP, RIGHT = 30, 10, 8  # around the plan, for the axes' numbers
OPACITY = 0.72  # of a heatmap, through which the plan must show
MOST_NUMBERED = 120  # points
LONGEST_LABEL = 28  # letters
ROLES = {
    "train": Mark("Training point", "circle", "#0072b2"),
    "test": Mark("Test point", "diamond", "#e69f00"),
    "planned": Mark("Planned, not surveyed", "circle", "white", "#66717f"),
}
PASSAGE = "#006b4e"
WALK = Mark("Walk", "line", "#009e73")
MEASURED = Mark("Measured here", "circle", "white", INK)
ARROW = Mark("To a typical fix", "line", "#d55e00")
WORST = Mark("Worst spots", "diamond", INK)


class FloorMaps:
    """The maps of one floor, which share their frame and their plan."""

    def __init__(self, subject: Subject, floor: Floor, plans: dict[object, bytes]) -> None:
        """`plans` keeps the pictures of plans, which floors often share."""
        self.subject, self.floor, self.site, self._plans = subject, floor, subject.site, plans
        project = subject.project
        self.plan = project.floors[floor.id].plan
        self.nodes = [(node.name, node.xy) for node in self.site.nodes if node.floor == floor.id and node.xy]
        captures = [project.captures[each.id] for each in subject.captures if each.floor == floor.id]
        self.walks = [load_path(project, each) for each in captures if each.point is None and each.rows]
        self._passages = [end for kind in PASSAGES for end in shapes_of(self.site, floor.id, kind)]
        self.points = []
        self.roles = []  # of each point: train, test or planned
        for point in project.point_positions(floor.id)[0]:
            visits = [visit for visit in subject.visits[point.id] if visit.id in subject.used]
            if visits or not subject.visits[point.id]:
                self.points.append(point)
                self.roles.append(role_of(visits).split()[0])
        extent: list[Any] = [[point.xy for point in self.points], *self.walks, [xy for _, xy in self.nodes]]
        extent += [shape.vertices for shape in self.site.shapes if shape.floor == floor.id]
        extent.append(corners(self.plan) if self.plan else [])
        self.corners = np.vstack([np.reshape(np.array(part, float), (-1, 2)) for part in extent])

    @property
    def empty(self) -> bool:
        return not len(self.corners)

    @cached_property
    def spaces_of_a_pair(self) -> tuple[Space, Space]:
        """For a main map and a lesser one. They go side by side where that hardly makes the main one smaller."""
        return (SIDE_BY_SIDE,) * 2 if self._scale(SIDE_BY_SIDE) > 0.85 * self._scale(ABOVE) else (ABOVE, BELOW)

    def survey(self, caption: str, space: Space) -> Picture:
        """Draw the plan with its points and walks."""
        sheet = self._begin(space)
        if self.walks:
            two_or_more = (np.r_[walk, walk[-1:]] for walk in self.walks)  # a line needs two positions
            sheet.lines([shapely.LineString(walk).simplify(0.01).coords for walk in two_or_more], WALK.fill, 1.2)
            sheet.key(WALK)
        radius = _radius(len(self.points), space)
        for role, mark in ROLES.items():
            if chosen := [point.xy for point, own in zip(self.points, self.roles, strict=True) if own == role]:
                sheet.marks(chosen, mark, radius)
                sheet.key(mark)
        self._draw_names(sheet)
        for point in self.points if len(self.points) <= MOST_NUMBERED else ():
            sheet.label_near(str(point.id), point.xy, 5.5, radius, needed=False)
        return sheet.picture(caption, self.subject.project.simulated)

    def errors(
        self, evaluation: Evaluation, top: float, caption: str, space: Space, worst: Sequence[WeakSpot] = ()
    ) -> Picture | None:
        if (heat := evaluation.heatmap(self.site, self.floor.id)) is None:
            return None
        sheet = self._begin(space, heat, colormaps[ERROR_COLOURS], 0, top)
        sheet.colour_bar("Mean error", _swatches(ERROR_COLOURS), "0", f"{top:g} m or more")
        spots = evaluation.spots(self.floor.id)
        radius = _radius(len(spots.xy), space)
        sheet.arrows(spots.xy, spots.estimate, ARROW.fill, radius / 3.5)
        sheet.marks(spots.xy, MEASURED, 0.6 * radius)
        sheet.key(MEASURED)
        sheet.key(ARROW)
        if worst:
            sheet.marks([spot.xy for spot in worst], WORST, 3, keep_clear=True)
            sheet.key(WORST)
        for number, spot in enumerate(worst):
            sheet.label_near(spot_letter(number), spot.xy, 8, 3.5, needed=True, colour=INK, bold=True)
        return self._finish(sheet, caption)

    def pass_or_fail(self, heat: Heatmap, caption: str, space: Space) -> Picture:
        sheet = self._begin(space, heat, ListedColormap([FAILS, PASSES]), 0, 1)
        sheet.key(Mark("Passes", "square", _on_paper(PASSES)))
        sheet.key(Mark("Fails", "square", _on_paper(FAILS)))
        return self._finish(sheet, caption)

    def prediction(self, heat: Heatmap, top: float, caption: str) -> Picture:
        sheet = self._begin(ALONE, heat, colormaps[ERROR_COLOURS], 0, top)
        sheet.colour_bar("Predicted error", _swatches(ERROR_COLOURS), "0", f"{top:g} m or more")
        return self._finish(sheet, caption)

    def level(self, caption: str, space: Space) -> Picture | None:
        heard = reception(self.subject.project, self.floor.id)
        levels = heard.level_of(None)
        if (heat := heatmap(self.site, self.floor.id, heard.xy, levels)) is None:
            return None
        low, high = np.floor(np.nanmin(levels)), np.floor(np.nanmax(levels)) + 1
        sheet = self._begin(space, heat, colormaps["cividis"], low, high)
        unit = "dBm" if self.subject.levels_in_dbm else "dB, as in the dataset"
        sheet.colour_bar("Strongest link", _swatches("cividis"), f"{low:.0f}", f"{high:.0f} {unit}")
        sheet.marks(heard.xy, MEASURED, 0.4 * _radius(len(heard.xy), space))
        return self._finish(sheet, caption)

    @cached_property
    def _limits(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.corners.min(axis=0), self.corners.max(axis=0)
        size = (high - low).max() or 2.0
        border = size * 0.01 if self.plan else size * 0.03 + 0.5
        margin = np.maximum(border, (size / 8 - (high - low)) / 2)  # no side is under an eighth of the longer one
        return low - margin, high + margin

    def _scale(self, space: Space) -> float:
        """Return the points to a metre."""
        low, high = self._limits
        return float(np.min([space.width - LEFT - RIGHT, space.height] / (high - low)))

    def _begin(
        self,
        space: Space,
        heat: Heatmap | None = None,
        colours: Colormap | None = None,
        low: float = 0,
        high: float = 1,
    ) -> Sheet:
        """Draw the plan, a heatmap whose `colours` run from `low` to `high`, and the walls."""
        across, down = (self._scale(space) * (self._limits[1] - self._limits[0])).tolist()
        sheet = Sheet(space.width, ((space.width + LEFT - RIGHT - across) / 2, TOP, across, down), *self._limits)
        sheet.axes("{:.10g} m", "{:.10g}", grid=not (self.plan or heat))
        if plan := self.plan:
            key = plan.blob, plan.to_metres
            if key not in self._plans:
                self._plans[key] = upright_plan(plan, self.subject.project.blob(plan.blob))
            _place(sheet, self._plans[key], "jpeg" if plan.format == "jpeg" else "png", np.array(corners(plan)))
        if heat and colours:
            _place_heat(sheet, heat, colours, low, high)
        sheet.lines(self._outlines("room"), "#8a94a0", 0.4)
        sheet.lines(self._outlines("no-go"), "#8a94a0", 0.6, fill="#8a94a055", dash=2)
        sheet.lines(wall_segments(self.site, self.floor.id), INK, 1.1)
        for end in self._passages:
            sheet.lines([outline(end), *passages.symbol(end)], PASSAGE, 0.5)
        return sheet

    def _outlines(self, kind: ShapeKind) -> list[Any]:
        return [outline(shape) for shape in shapes_of(self.site, self.floor.id, kind)]

    def _draw_names(self, sheet: Sheet) -> None:
        if self.nodes:
            receivers = self.subject.project.options.setup.carried == "transmitter"
            mark = Mark("Receiver" if receivers else "Access point", "triangle", "#c2255c")
            sheet.marks([xy for _, xy in self.nodes], mark, 4, keep_clear=True)
            sheet.key(mark)
        for text, xy in self.nodes:
            sheet.label_near(inline_name(text, LONGEST_LABEL), xy, 6.5, 5, needed=True, colour="#8f1743")
        for end in self._passages:
            text = inline_name(passages.caption(self.site, end), LONGEST_LABEL)
            sheet.label_near(text, max(end.vertices), 6, 1, needed=False, colour=PASSAGE)
        for room in shapes_of(self.site, self.floor.id, "room"):
            if not (area := polygon(room.vertices)).is_empty:
                sheet.label_inside(inline_name(room_name(room), LONGEST_LABEL), area)

    def _finish(self, sheet: Sheet, caption: str) -> Picture:
        self._draw_names(sheet)
        return sheet.picture(caption, self.subject.project.simulated)


def in_rows(pictures: Sequence[Picture | None]) -> list[Pictures]:
    """Put narrow pictures side by side, two at a time."""
    rows: list[list[Picture]] = []
    for picture in filter(None, pictures):
        if rows and sum(each.width for each in rows[-1]) + picture.width <= WIDTH:
            rows[-1].append(picture)
        else:
            rows.append([picture])
    return [Pictures(row) for row in rows]


def spot_letter(number: int) -> str:
    """Worst spots have letters, because points have numbers."""
    return chr(ord("A") + number)


def _radius(marks: int, space: Space) -> float:
    return float(np.clip(space.width / 16 / np.sqrt(max(marks, 1)), 1.1, 2.8))


def _place(sheet: Sheet, data: bytes, kind: Literal["png", "jpeg"], corners_m: np.ndarray) -> None:
    points = sheet.to_points(corners_m)
    sheet.rasters.append(Raster(data, kind, *points.min(axis=0).tolist(), *np.ptp(points, axis=0).tolist()))


def _place_heat(sheet: Sheet, heat: Heatmap, colours: Colormap, low: float, high: float) -> None:
    first = np.ceil((sheet.low - heat.origin) / heat.cell_m).clip(0).astype(int)  # the cells inside the frame
    last = np.minimum((sheet.high - heat.origin) // heat.cell_m, heat.values.shape[::-1]).astype(int)
    values = heat.values[first[1] : last[1], first[0] : last[0]][::-1]
    if not values.size:
        return
    shades = 255  # the last of a palette's 256 entries is for cells with no colour
    shade = np.where(np.isnan(values), shades, ((values - low) / (high - low)).clip(0, 1) * (shades - 1) + 0.5)
    picture = Image.fromarray(shade.astype(np.uint8))
    palette = colours(np.linspace(0, 1, shades), alpha=OPACITY, bytes=True)
    picture.putpalette(palette.tobytes() + b"\xff\xff\xff\x00", "RGBA")
    png = io.BytesIO()
    picture.save(png, "PNG")
    _place(sheet, png.getvalue(), "png", heat.origin + heat.cell_m * np.array([first, last]))


def _swatches(colours: str) -> list[str]:
    return [_on_paper(colour) for colour in colormaps[colours](np.linspace(0, 1, 32))]


def _on_paper(colour: Any) -> str:
    """Return a heatmap's colour as it looks over white, for the key."""
    return to_hex(1 - OPACITY * (1 - np.array(to_rgb(colour))))
