"""One row of a points.csv, as it was understood."""

from typing import NamedTuple

from csisurvey.site.layout import XY
from csisurvey.survey.items import Role


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    file: str
    xy: XY
    receiver: str
    role: Role
    floor: str
    capture: str  # the same for the rows of one visit
    simulated: bool
    session: str = ""  # rows of different sessions are different visits, but one session may hold several
