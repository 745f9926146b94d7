"""ComfyUI's own front end in headless Chromium."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-gpu",  # Drawing the page on an emulated one takes more processor time.
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


def chromium():
    return os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


@contextmanager
def front_end(server, vue_nodes=False, theme="dark"):
    """A page with ComfyUI ready. `page.errors` collects the exceptions of our own scripts."""
    settings = {"Comfy.TutorialCompleted": True, "Comfy.VueNodes.Enabled": vue_nodes, "Comfy.ColorPalette": theme}
    server.call("/api/settings", {**settings, "Comfy.Minimap.Visible": False})
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=FLAGS)
        page = browser.new_page(viewport={"width": 1920, "height": 1100})
        page.errors = []
        page.on("pageerror", lambda error: "/extensions/" in (error.stack or "") and page.errors.append(error))
        page.route(lambda url: not url.startswith(server.url), lambda route: route.abort())
        page.goto(server.url)
        wait_until_ready(page)
        yield page
        browser.close()


def wait_until_ready(page):
    page.wait_for_function(
        "!!(window.app?.vueAppReady && window.LiteGraph?.registered_node_types.VigorScoreClip)", timeout=120_000
    )
    page.wait_for_timeout(1000)


def expect_playing(page, count=1):
    """So many of the viewer's videos have a picture."""
    page.wait_for_function(
        f"[...document.querySelectorAll('.vigor video')].filter(v => v.videoWidth).length == {count}"
    )


def load(page, workflow):
    page.evaluate("workflow => app.loadGraphData(workflow)", workflow)
    page.keyboard.press("Escape")


def show(page, kind):
    """Panels are drawn only while their node is in view."""
    page.evaluate("kind => app.canvas.centerOnNode(app.graph.nodes.findLast(node => node.type == kind))", kind)


def queue(page, edit=lambda prompt: None):
    """Press Run, with `edit` changing the prompt on its way. Returns the run's id."""

    def forward(route):
        body = route.request.post_data_json
        edit(body["prompt"])
        route.continue_(post_data=body)

    page.route("**/api/prompt", lambda route: forward(route) if route.request.method == "POST" else route.continue_())
    with page.expect_response(lambda response: response.request.method == "POST" and "/prompt" in response.url) as sent:
        page.evaluate("app.queuePrompt(0)")
    page.unroute("**/api/prompt")
    answer = sent.value.json()
    assert not answer.get("node_errors"), answer
    return answer["prompt_id"]


def finish(page, server, prompt_id):
    """The page's requests stall unless Playwright gets to run."""
    return server.wait(prompt_id, pause=lambda seconds: page.wait_for_timeout(seconds * 1000))["outputs"]


def run(page, server, edit=lambda prompt: None):
    """Returns the outputs."""
    return finish(page, server, queue(page, edit))
