"""Stairs, lifts and names on the plan that pages share, in real Chromium."""

from csisurvey.service.web.plan import plan_routes
from csisurvey.service.web.server import WebServer
from csisurvey.service.web.tokens import Role
from csisurvey.site.layout import Floor, Shape
from csisurvey.survey.project import Project

PAINTED = """async () => {
    const { get } = await import("./connection.js");
    await import("./plan-view.js");
    const view = document.createElement("plan-view"), labels = [], lines = [];
    document.body.replaceChildren(view);
    view.style.height = "400px";
    const { line } = view;
    CanvasRenderingContext2D.prototype.fillText = (text) => labels.push(text);
    view.line = (vertices, style) => (lines.push(vertices), line.call(view, vertices, style));
    const [lowest] = await (await get("/api/plan")).json();
    labels.length = lines.length = 0;
    await new Promise((done) => ((view.overlay = done), view.show(lowest)));
    return [labels, lines.length];
}"""


def test_stairs_and_lifts_show_where_they_lead_and_no_rooms_name_covers_theirs(new_phone, tmp_path):
    project = Project.open(tmp_path / "site.survey", create=True)
    with project.edit("Draw") as edit:
        edit.put(Floor("Upstairs"))
        edit.put(Shape(1, "lift", ((4, 0), (6, 0), (6, 2), (4, 2)), "Lift 1"))
        edit.put(Shape(1, "room", ((4, 0), (6, 0), (6, 2), (4, 2)), "Shaft"))
        edit.put(Shape(1, "room", ((2, 4), (4, 4), (4, 6), (2, 6)), "Hall"))
        for floor in (1, 2):
            edit.put(Shape(floor, "stairs", ((0, 0), (1, 0), (1, 3), (0, 3)), "Stairs 1"))
    page = new_phone()
    with project, WebServer(plan_routes(lambda: project), {"token": Role.VIEW}, "plan-view.js") as server:
        page.goto(server.link("token"))
        page.wait_for_url("**/plan-view.js")
        outlines, treads, cross = 4, 9, 2
        assert page.evaluate(PAINTED) == [["Stairs 1 ↑", "Lift 1 (not joined)", "Hall"], outlines + treads + cross]
