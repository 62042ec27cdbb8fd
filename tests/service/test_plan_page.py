"""Signing in from a link, and the plan that pages share, in real Chromium."""

import io
import math

import pytest
from PIL import Image

from browser import pixel_of, swipe
from csisurvey.service.web.plan import plan_routes
from csisurvey.service.web.server import WebServer
from csisurvey.service.web.tokens import Role
from csisurvey.site.layout import Node, Plan
from csisurvey.survey.project import Project

TOKEN = "a token/with+signs&é"
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 80 40"><rect width="40" height="20" fill="red"/></svg>'
SHOW_PLAN = """async () => {
    const { get } = await import("./connection.js");
    await import("./plan-view.js");
    const view = document.createElement("plan-view");
    document.body.replaceChildren(view);
    view.style.height = "600px";
    const text = await (await get("/api/plan")).text();
    view.show(JSON.parse(text)[0]);
    return text;
}"""
COLOUR_AT = """([x, y]) => {
    const view = document.querySelector("plan-view"), pixel = view.toPixel([x, y]).map((p) => p * devicePixelRatio);
    return [...view.firstChild.getContext("2d").getImageData(...pixel, 1, 1).data].join();
}"""


def png():
    image, file = Image.new("RGB", (80, 40), "white"), io.BytesIO()
    image.paste("red", (0, 0, 40, 20))
    image.save(file, "png")
    return file.getvalue()


@pytest.mark.parametrize(("kind", "data"), [("svg", SVG), ("png", png())], ids=["svg", "png"])
def test_a_link_opens_the_plan_which_pinches(new_phone, tmp_path, kind, data):
    project = Project.open(tmp_path / "site.survey", create=True)
    with project.edit("Draw") as edit:
        edit.change(edit.floors[1], plan=Plan("private.png", edit.blob(data), kind, (80, 40), (0.1, 0, 0, -0.1, 0, 4)))
        edit.put(Node("Hall", 1, (7, 1), address="192.0.2.7"))
    page, urls = new_phone(), []
    page.on("request", lambda request: urls.append(request.url))
    with project, WebServer(plan_routes(lambda: project), {TOKEN: Role.VIEW}, "plan-view.js") as server:
        page.goto(server.link("stale"))
        page.get_by_text("no longer works").wait_for()
        page.goto(server.link(TOKEN))
        page.wait_for_url("**/plan-view.js")
        described = page.evaluate(SHOW_PLAN)
        assert ["Hall" in described, "192.0.2.7" in described, "private" in described] == [True, False, False]
        while page.evaluate(COLOUR_AT, [2, 3]) != "255,0,0,255":
            page.wait_for_timeout(20)
        assert page.evaluate(COLOUR_AT, [2, 1]) == page.evaluate(COLOUR_AT, [6, 3]) == "255,255,255,255"

        (x, y), other = pixel_of(page, 4, 2), pixel_of(page, 5, 2)
        swipe(page, [(x - 40, y), (x - 120, y)], [(x + 40, y), (x + 120, y)])
        assert pixel_of(page, 4, 2) == pytest.approx([x, y], abs=1)
        assert math.dist(pixel_of(page, 5, 2), (x, y)) == pytest.approx(3 * math.dist(other, (x, y)), rel=0.02)
    assert all(url.removeprefix("blob:").startswith(server.url) and "signs" not in url for url in urls)
    assert not page.context.cookies()


@pytest.mark.parametrize("first", ["live.html", "phone.html"])
def test_the_token_can_be_typed_at_once_and_only_a_phone_is_told_to_scan(new_phone, first):
    page = new_phone()
    with WebServer([], {"typed": Role.VIEW}, first) as server:
        page.goto(server.url)
        page.get_by_label("Token").wait_for()
        assert ("QR code" in page.get_by_role("status").inner_text()) == (first == "phone.html")
        page.keyboard.type("typed\n")
        page.wait_for_url(f"**/{first}")
