"""Just enough of WebDriver BiDi to use a page in a stock Firefox, which Playwright cannot drive."""

import base64
import json
import os
import re
import subprocess
import time
from contextlib import contextmanager

from helpers import program
from websockets.sync.client import connect

#: No name is ever looked up, so the browser reaches nothing but 127.0.0.1.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}
#: WebDriver's codes for keys that are not characters.
ENTER, ESCAPE, RIGHT, DELETE = "\ue007", "\ue00c", "\ue014", "\ue017"


class Tab:
    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.getTree")["contexts"][0]["context"]
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": 1366, "height": 768})

    def send(self, method, **parameters):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        answer = json.loads(self.socket.recv(60))
        assert answer["type"] == "success", answer
        return answer["result"]

    def goto(self, address):
        self.send("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

    def find(self, selector, text=""):
        """Wait for a visible element that holds `text`."""
        script = f"""[...document.querySelectorAll({json.dumps(selector)})]
                     .find(one => one.checkVisibility() && one.textContent.includes({json.dumps(text)}))"""
        for _ in range(1200):
            found = self.send(
                "script.evaluate", expression=script, target={"context": self.context}, awaitPromise=False
            )
            if found["result"]["type"] == "node":
                return {"sharedId": found["result"]["sharedId"]}
            time.sleep(0.05)
        raise AssertionError(f"no {selector} with {text!r}")

    def choose_files(self, *paths):
        query = {"type": "css", "value": "#files"}
        [node] = self.send("browsingContext.locateNodes", context=self.context, locator=query)["nodes"]
        files = list(map(str, paths))
        self.send("input.setFiles", context=self.context, element={"sharedId": node["sharedId"]}, files=files)

    def click(self, selector, right=0):
        move = {
            "type": "pointerMove",
            "x": right,
            "y": 0,
            "origin": {"type": "element", "element": self.find(selector)},
        }
        self._act("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def press(self, keys):
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])

    def screenshot(self):
        return base64.b64decode(self.send("browsingContext.captureScreenshot", context=self.context)["data"])


@contextmanager
def firefox(folder):
    """Yield a tab. The profile and the downloads go into `folder`."""
    (profile := folder / "profile").mkdir()
    preferences = {**PREFERENCES, "browser.download.dir": str(folder)}
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in preferences.items()))
    command = [program("firefox-esr"), "--headless", "--profile", profile, "--remote-debugging-port=0"]
    settings = {**os.environ, "HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        try:
            address = next(found[0] for line in run.stderr if (found := re.search(r"ws://127\.0\.0\.1:\d+", line)))
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            run.terminate()
