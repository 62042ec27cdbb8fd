"""Use the phone's page as a person does, while the window goes on running."""

import time

from browser import OWN_NAME, pixel_of
from slow_link import SlowLink


class PhoneDriver:
    """Playwright's own waiting would hold up the window, so this waits through the window's driver."""

    def __init__(self, user, page):
        self.user, self.page = user, page
        server = user.window.features.phone.panel.session.server
        self.link = SlowLink(server.web.port)
        self.url = server.link.replace(server.web.url, f"http://{OWN_NAME}:{self.link.port}")

    def open(self):
        self.page.goto(self.url)
        self.page.wait_for_url("**/phone.html")
        self.sees("captured")

    def sees(self, text):
        try:
            self.user.wait(lambda: text in self.page.inner_text("body"), 30)
        except Exception as error:
            raise AssertionError(f"No {text!r} in {self.page.inner_text('body')!r}") from error

    def press(self, label):
        button = self.page.get_by_role("button", name=label, exact=True, disabled=False)
        self.sees(label)
        self.user.wait(button.count, 30)
        box = button.bounding_box()
        self.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def tap(self, x, y):
        """Tap the plan, in metres, and return the times just before and after."""
        pixel, before = pixel_of(self.page, x, y), time.time()
        self.page.touchscreen.tap(*pixel)
        return before, time.time()

    def unanswered(self):
        return self.page.evaluate("JSON.parse(localStorage.outbox).length")

    def clock_error_s(self):
        """Return the most by which the page may misdate a touch, given the round trips that it has seen."""
        return self.page.evaluate("(({least, most}) => (most - least) / 2)(JSON.parse(sessionStorage.clock))") + 0.05
