"""Drives headless Chromium through its DevTools pipe: JSON messages, each ended by a zero byte."""

import base64
import json
import os
import select
import subprocess
import time
from pathlib import Path
from typing import Any

PATIENCE_S = 60
USUAL_SIZE = 1440, 900
SHIFT = 8
# The browser's own acts, such as moving the focus, go by these and not by the name of the key.
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}
FLAGS = """
    --headless --remote-debugging-pipe --no-first-run --disable-gpu --disable-extensions
    --disable-background-networking --disable-component-update --disable-sync --no-pings
    --disable-dev-shm-usage --disable-breakpad
""".split()
# No name resolves, so the browser's own services reach nothing either.
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND"


class Browser:
    """One tab. It keeps the errors that the page logs, and the addresses that it asks for."""

    def __init__(self, profile: Path) -> None:
        # Chromium's sandbox does not run as root, and Chromium not as root without this flag.
        flags = [*FLAGS, OFFLINE, *["--no-sandbox"] * (os.geteuid() == 0)]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", *flags]
            + [f"--user-data-dir={profile}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.unread, self.calls = b"", 0
        self.session: dict[str, str] = {}
        self.errors: list[Any] = []
        self.requests: list[str] = []
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in "Runtime", "Log", "Network", "Page":
            self.call(f"{domain}.enable")
        self.resize(*USUAL_SIZE)

    def close(self) -> None:
        """It ends when its pipe does."""
        try:
            self.process.communicate(timeout=PATIENCE_S)
        finally:
            self.process.kill()

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def call(self, method: str, **params: Any) -> Any:
        assert self.process.stdin
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.calls:
            event = reply.get("method")
            if event == "Network.requestWillBeSent":
                self.requests.append(reply["params"]["request"]["url"])
            elif event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
                self.errors.append(reply["params"])
        assert "error" not in reply, reply
        return reply["result"]

    def evaluate(self, script: str) -> Any:
        result = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def wait_for(self, script: str) -> Any:
        deadline = time.monotonic() + PATIENCE_S
        while not (value := self.evaluate(script)):
            assert time.monotonic() < deadline and not self.errors, (script, self.errors)
            time.sleep(0.02)
        return value

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        self.call("Emulation.setDeviceMetricsOverride", mobile=False, **size)

    def load(self, path: Path, fragment: str = "") -> None:
        """Afresh, even if only the fragment differs from the last."""
        self.evaluate("window.isOld = true")
        self.call("Page.navigate", url=f"{path.as_uri()}?{self.calls}#{fragment}")
        self.wait_for("!window.isOld && document.readyState === 'complete'")

    def open(self, path: Path, fragment: str = "") -> None:
        """Returns once the page has drawn its timeline and filled its panel."""
        self.load(path, fragment)
        self.wait_for("document.querySelector('#pane > *, .failed') !== null")
        assert not self.texts(".failed #status"), self.texts("#status")

    def settle(self) -> None:
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def mouse(self, what: str, x: float, y: float, **more: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{what}", x=x, y=y, **more)

    def drag(self, x: float, y: float, to_x: float, modifiers: int = 0) -> None:
        held = {"button": "left", "clickCount": 1, "modifiers": modifiers}
        self.mouse("Pressed", x, y, **held)
        if to_x != x:
            self.mouse("Moved", to_x, y, buttons=1, **held)
        self.mouse("Released", to_x, y, **held)
        self.settle()

    def box(self, selector: str) -> Any:
        found = f"document.querySelector({json.dumps(selector)})"
        return self.evaluate(f"{found}.getBoundingClientRect().toJSON()")

    def click(self, selector: str) -> None:
        found = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{found}.scrollIntoView({{block: 'nearest'}})")
        box = self.box(selector)
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.drag(x, y, x)

    def press(self, keys: list[str]) -> None:
        for key in keys:
            event = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            text = "\r" if key == "Enter" else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)
        self.settle()

    def texts(self, selector: str) -> Any:
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"Array.from({found}, each => each.textContent)")

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])
