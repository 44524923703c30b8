"""The page in headless Chromium, which is driven through a pipe and opens only local files."""

import base64
import itertools
import json
import os
import select
import shutil
import subprocess

import pytest
from sklearn import metrics

from tenfold.report.notebook import ShownResult
from tenfold.report.page import render

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM or os.name != "posix", reason="needs Chromium")

FLAGS = [
    "--headless",
    # Chromium has no sandbox for root, and will not start as root unless told so.
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]
COMPLAINTS = ("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled")


class Browser:
    """One tab, through the DevTools protocol: messages of JSON that end in a zero byte."""

    def __init__(self, folder):
        self.folder, self.ids, self.unread, self.events = folder, itertools.count(1), b"", []
        # Chromium reads from descriptor 3, and writes to 4.
        pipes = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*pipes, CHROMIUM, *FLAGS, f"--user-data-dir={folder}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.session = {}

    def attach(self):
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], 60)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": next(self.ids), "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != request["id"]:
            pass
        assert "error" not in message, message
        return message["result"]

    def heard(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def open(self, html, width=1000):
        page = self.folder / f"{next(self.ids)}.html"
        page.write_text(html, encoding="utf-8")
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.receive()
        return page.as_uri()

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def press(self, key, code):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code)

    def words(self):
        return self.value(
            "Object.fromEntries([...document.querySelectorAll('[data-word]')]"
            ".map(each => [each.dataset.word, each.textContent]))"
        )


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    with started.process:
        try:
            started.attach()
            yield started
        finally:
            started.process.terminate()


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression", "marked_up"])
def test_no_errors_no_requests_and_a_phone_is_wide_enough(browser, request, name):
    address = browser.open(render(request.getfixturevalue(name)), width=360)
    assert browser.value("document.querySelectorAll('.chart').length") >= 3
    assert browser.value("document.documentElement.scrollWidth") <= 360
    assert browser.heard(*COMPLAINTS) == []
    assert [e["request"]["url"] for e in browser.heard("Network.requestWillBeSent")] == [address]


def test_only_the_pages_own_script_may_run(browser, binary):
    browser.open(render(binary).replace("</body>", "<script>window.ran = 1</script></body>"))
    assert browser.value("window.ran") is None
    assert browser.heard(*COMPLAINTS)


def test_the_slider_recounts_the_rows(browser, binary):
    browser.open(render(binary))
    positive, scores = binary.evaluation.outcome.ranking
    marker = "document.querySelector('[data-marker=roc]').getAttribute('cy')"
    first, first_marker, thresholds = browser.words(), browser.value(marker), set()
    browser.value("document.getElementById('threshold').focus()")
    for key, code in [("Home", 36), *[("PageUp", 33)] * 8]:
        browser.press(key, code)
        words = browser.words()
        thresholds.add(threshold := float(words["threshold"]))
        counts = metrics.confusion_matrix(positive, scores >= threshold).ravel().tolist()
        assert [int(words[name]) for name in ("cleared", "alarms", "misses", "hits")] == counts
    assert len(thresholds) == 9
    assert browser.value(marker) != first_marker
    browser.value("document.getElementById('reset').click()")
    assert (browser.words(), browser.value(marker)) == (first, first_marker)


def test_markup_is_shown_as_text(browser, marked_up, markup):
    browser.open(render(marked_up))
    shown = markup.replace("\x1b", "\\x1b")
    assert browser.value("document.querySelector('h1').innerText") == f"Predicting {shown}"
    assert browser.value("document.images.length + document.scripts.length") == 1
    assert browser.words()["threshold"]


def test_it_prints_without_the_controls(browser, binary):
    browser.open(render(binary))
    visible = "document.getElementById('threshold').checkVisibility()"
    assert browser.value(visible)
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert not browser.value(visible)
    assert base64.b64decode(browser.call("Page.printToPDF")["data"]).startswith(b"%PDF")
    browser.call("Emulation.setEmulatedMedia", media="")


def test_a_notebook_gets_the_page_in_a_frame(browser, marked_up):
    browser.open("<meta charset='utf-8'>" + ShownResult(**vars(marked_up))._repr_html_())
    assert browser.value("[...document.body.children].map(each => each.tagName)") == ["IFRAME"]
    assert browser.value("document.body.firstChild.srcdoc") == render(marked_up, embedded=True)
