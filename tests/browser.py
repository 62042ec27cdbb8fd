"""Real Chromium at a phone's size, with touch."""

import socket

import pytest

from programs import program

PHONE = {"viewport": {"width": 390, "height": 760}, "device_scale_factor": 2, "is_mobile": True, "has_touch": True}
# Here this name means loopback. Under it a page is no "secure context", just as on a real phone, and lacks some APIs.
OWN_NAME = f"{socket.gethostname().partition('.')[0].lower()}.local"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {OWN_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def chromium():
    """One for each module: while Playwright runs, nothing else on this thread can start an event loop."""
    from playwright.sync_api import sync_playwright

    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def new_phone(chromium):
    """Return a function that gives a page on a phone of its own. A script's error or a blocked load fails the test."""
    contexts, faults = [], []

    def new_phone(**options):
        contexts.append(chromium.new_context(**PHONE | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        return page

    yield new_phone
    for context in contexts:
        context.close()
    assert not faults


def pixel_of(page, x, y):
    """Return where a position in metres is on the screen."""
    script = """(view, xy) => {
        const box = view.getBoundingClientRect(), [left, top] = view.toPixel(xy);
        return [box.left + left, box.top + top];
    }"""
    return page.locator("plan-view").evaluate(script, [x, y])


def swipe(page, *fingers):
    """Move fingers together, each from one pixel to another. Two of them pinch."""
    session = page.context.new_cdp_session(page)
    for kind, share in (("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)):
        points = [{"x": x0 + (x1 - x0) * share, "y": y0 + (y1 - y0) * share} for (x0, y0), (x1, y1) in fingers]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    session.detach()
