"""What a phone may ask of the survey, and the server through which it asks.

A phone keeps each command until it is answered, and sends it again after a dropped connection or a reload. Its id
makes that harmless. It also names what the phone was showing, so that it never acts on anything else.
"""

from collections.abc import Callable
from typing import Annotated

import msgspec
from aiohttp import web

from csisurvey.errors import SurveyError
from csisurvey.service.web.channel import Channel
from csisurvey.service.web.plan import plan_routes
from csisurvey.service.web.server import WebServer
from csisurvey.service.web.tokens import Role, new_token
from csisurvey.survey.project import Project

PORT = 47540  # the same each time, so that a firewall needs one rule
MOST_ANSWERS = 10_000  # remembered for commands that come again; a phone has only a few dozen under way
FAILED = "That failed. See the computer's screen."

Id = Annotated[str, msgspec.Meta(min_length=1, max_length=64)]
Metres = Annotated[float, msgspec.Meta(ge=-1e8, le=1e8)]


class _Identified(msgspec.Struct, frozen=True):
    id: Id


class Command(_Identified, frozen=True, tag=str.lower):
    phone: Id
    time_s: float  # when the screen was touched, on the server's clock


class OnSurvey(Command, frozen=True):
    revision: Id  # of the survey that the phone showed


class OnRecording(Command, frozen=True):
    recording: Id  # the capture or walk: the id of the command that began it, if one did


class CaptureAt(OnSurvey, frozen=True):
    floor: int
    xy: tuple[Metres, Metres]


class CapturePoint(OnSurvey, frozen=True):
    point: int
    retake: bool = False  # replace its latest capture


class StartWalk(OnSurvey, frozen=True):
    floor: int


class Undo(OnSurvey, frozen=True):
    redo: bool = False


class SaveAgain(OnSurvey, frozen=True):
    pass


class Mark(OnRecording, frozen=True):
    xy: tuple[Metres, Metres]


class TakeBack(OnRecording, frozen=True):
    pass


class Pause(OnRecording, frozen=True):
    paused: bool


class Finish(OnRecording, frozen=True):
    pass


class Cancel(OnRecording, frozen=True):
    pass


_COMMANDS = msgspec.json.Decoder(
    CaptureAt | CapturePoint | StartWalk | Undo | SaveAgain | Mark | TakeBack | Pause | Finish | Cancel
)


class PhoneServer:
    """Has a token of its own, so a link dies with it. `deliver` is called on the server's thread."""

    def __init__(self, project: Project, address: str, deliver: Callable[[Command], None]) -> None:
        self.channel = Channel(self._receive)
        self._deliver = deliver
        self._refusals: dict[str, str] = {}  # by command's id; empty where it was carried out
        token = new_token()
        routes = [web.get("/api/phone", self.channel.handle), *plan_routes(lambda: project)]
        try:
            self.web = WebServer(routes, {token: Role.EDIT}, "phone.html", address, PORT)
        except SurveyError:  # another window may have the port
            self.web = WebServer(routes, {token: Role.EDIT}, "phone.html", address)
        self.link = self.web.link(token)

    def answer(self, command: Command, carry_out: Callable[[Command], None]) -> None:
        """Carry out a command unless it has come before, and tell the phone. Always call this on the same thread."""
        if command.id not in self._refusals:
            self._refusals[command.id] = FAILED  # stands if a bug interrupts it
            try:
                carry_out(command)
                self._refusals[command.id] = ""
            except SurveyError as error:
                self._refusals[command.id] = str(error)
        self._send_answer(command.id, self._refusals[command.id])
        if len(self._refusals) > MOST_ANSWERS:
            del self._refusals[next(iter(self._refusals))]

    def _receive(self, text: str) -> None:
        try:
            self._deliver(_COMMANDS.decode(text))
        except msgspec.ValidationError:  # without an answer, the phone would send it for ever
            self._send_answer(msgspec.json.decode(text, type=_Identified).id, "That was not understood. Try again.")

    def _send_answer(self, command_id: str, refusal: str) -> None:
        self.channel.publish({"type": "answer", "id": command_id, "refusal": refusal})
