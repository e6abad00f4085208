"""Real servers on 127.0.0.1, and what a person does in a browser."""

import io
import subprocess
import time
from urllib.parse import urlsplit

import httpx
from helpers import COMMAND, load
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
LAPTOP = {"viewport": {"width": 1366, "height": 650}}
PHONE = {"viewport": {"width": 375, "height": 720}, "has_touch": True, "is_mobile": True}


class Server:
    """A `daylit serve` or a `daylit review`, which can be killed and started again on its port."""

    def __init__(self, *arguments):
        self.arguments, self.port = [*map(str, arguments), "--no-browser"], 0

    def start(self):
        command = [*COMMAND, *self.arguments, "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().split()[3]
        self.port = urlsplit(self.address).port
        return self

    def kill(self):
        with self.process:
            self.process.kill()

    def client(self):
        origin, _, token = self.address.partition("#token=")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=origin, headers=headers, timeout=120, trust_env=False)

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def slider(page, name):
    return page.get_by_role("slider", name=name, exact=True)


def nudge(page, name, presses):
    """Move a slider by keyboard."""
    expect(slider(page, name)).to_be_enabled()
    slider(page, name).focus()
    for _ in range(abs(presses)):
        page.keyboard.press("ArrowRight" if presses > 0 else "ArrowLeft")


def seen(page, selector="#frame"):
    """The pixels on the screen, once the editor has come to rest."""
    expect(page.locator("#stage.working")).to_have_count(0)
    return load(io.BytesIO(page.locator(selector).screenshot()))


def swipe(page, selector, right, down):
    """Drag a finger from a little left of an element's centre."""
    box, touch = page.locator(selector).bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + 0.3 * box["width"], box["y"] + box["height"] / 2
    for step in range(11):
        points = [{"x": x + right * step / 10, "y": y + down * step / 10}]
        touch.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def too_small_for_a_finger(page):
    return page.locator("button, select, input, [role=slider]").evaluate_all(
        """all => all.filter(one => one.checkVisibility() && Math.min(one.offsetWidth, one.offsetHeight) < 44)
                     .map(one => one.outerHTML)"""
    )


def eventually(condition):
    """Wait until a condition holds."""
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never came true")
