"""Drive an installed Firefox through WebDriver BiDi. Playwright needs a build of its own."""

import itertools
import json
import re
import shutil
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.polling import wait_until

FIREFOX_PATH = shutil.which("firefox-esr") or shutil.which("firefox")
TIMEOUT_SECONDS = 120
# WebDriver's code points for keys that type no character.
ENTER, ARROW_LEFT, ARROW_RIGHT = "\ue006", "\ue012", "\ue014"


class FirefoxTab:
    def __init__(self, socket):
        self.script_errors = []
        self._socket, self._ids = socket, itertools.count()
        self._send_command("session.new", capabilities={})
        self._send_command("session.subscribe", events=["log.entryAdded"])
        self._context = self._send_command("browsingContext.create", type="tab")["context"]

    def open_url(self, url):
        self._send_command(
            "browsingContext.navigate", context=self._context, url=url, wait="complete"
        )

    def get_text(self, selector):
        """Wait for an element that matches `selector`, and return its text."""
        self._wait_for_element(selector)
        return self._evaluate(f"document.querySelector({json.dumps(selector)}).textContent")[
            "value"
        ]

    def type_keys(self, keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._perform_actions("key", actions)

    def click_element(self, selector):
        element = self._wait_for_element(selector)
        self._evaluate(f"document.querySelector({json.dumps(selector)}).scrollIntoView(false)")
        origin = {"type": "element", "element": {"sharedId": element["sharedId"]}}
        clicks = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        self._perform_actions("pointer", [move, *clicks])

    def _wait_for_element(self, selector):
        expression = f"document.querySelector({json.dumps(selector)})"
        assert wait_until(lambda: self._evaluate(expression)["type"] == "node", TIMEOUT_SECONDS)
        return self._evaluate(expression)

    def _evaluate(self, expression):
        target = {"context": self._context}
        return self._send_command(
            "script.evaluate", expression=expression, target=target, awaitPromise=False
        )["result"]

    def _perform_actions(self, kind, actions):
        sources = [{"type": kind, "id": kind, "actions": actions}]
        self._send_command("input.performActions", context=self._context, actions=sources)

    def _send_command(self, method, **parameters):
        command = {"id": next(self._ids), "method": method, "params": parameters}
        self._socket.send(json.dumps(command))
        while (message := json.loads(self._socket.recv(TIMEOUT_SECONDS)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.script_errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def launch_firefox(profile_directory):
    """Yield a FirefoxTab of a headless Firefox with a new profile."""
    profile_directory.mkdir()
    options = ["--headless", "--profile", profile_directory, "--remote-debugging-port=0"]
    with subprocess.Popen([FIREFOX_PATH, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            matches = (re.search(r"ws://127\S+", line) for line in process.stderr)
            match = next(filter(None, matches), None)
            assert match, f"{FIREFOX_PATH} printed no WebDriver BiDi address."
            with connect(f"{match[0]}/session", proxy=None) as socket:
                yield FirefoxTab(socket)
        finally:
            process.terminate()
