"""The bundled workflows and help pages, as files that ComfyUI serves."""

import json
from itertools import combinations
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from support.browser import front_end
from support.comfyui import PACK, ROOT
from support.workflows import WORKFLOWS, workflow
from vigor_core import TrainingSettings

READABLE = 0.8  # A note's text is 10 px, and below 0.6 the canvas draws none.
LAPTOP = {"width": 1366, "height": 768}
BARS = (60, 90)  # How far ComfyUI's own bars reach over the canvas, from the left and from the top.
TITLE = 30  # A node's title is above its position.

each_workflow = pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.stem)


def corners(node):
    return np.subtract(node["pos"], (0, TITLE)), np.add(node["pos"], node["size"])


def test_every_node_has_tooltips_and_a_help_page(server):
    ours = {name: node for name, node in server.definitions.items() if PACK in node["python_module"]}
    assert set(ours) == {path.stem for path in (ROOT / "web" / "docs").glob("*.md")}
    for name, node in ours.items():
        assert name.startswith("Vigor")
        assert node["category"].startswith("VIGOR/")
        inputs = {**node["input"].get("required", {}), **node["input"].get("optional", {})}
        assert all(options["tooltip"] for _, options in inputs.values())
        assert all(node["output_tooltips"])


@each_workflow
def test_a_workflow_is_listed_with_a_thumbnail_a_note_links_and_no_overlap(path, server):
    assert path.stem in server.call("/workflow_templates")[PACK]
    assert path.with_suffix(".jpg").is_file()
    graph = server.call(quote(f"/api/workflow_templates/{PACK}/{path.name}"))
    assert graph == json.loads(path.read_text(encoding="utf-8"))
    nodes = graph["nodes"]
    assert graph["groups"]
    links = "".join(node["widgets_values"][0] for node in nodes if node["type"] == "MarkdownNote")
    assert all(model["url"] in links for node in nodes for model in node["properties"].get("models", []))
    assert any(node["type"] == "MarkdownNote" for node in nodes)
    for a, b in combinations(nodes, 2):
        assert any(x["pos"][i] + x["size"][i] + 30 * i <= y["pos"][i] for x, y in ((a, b), (b, a)) for i in (0, 1))


@each_workflow
def test_each_node_is_inside_one_group(path):
    graph = workflow(path.name[:2])
    boxes = [np.reshape(group["bounding"], (2, 2)) for group in graph["groups"]]
    for node in graph["nodes"]:
        start, end = corners(node)
        assert sum(all(place <= start) and all(end <= place + size) for place, size in boxes) == 1, node["type"]


@each_workflow
def test_the_saved_view_shows_the_whole_note_on_a_laptop(path):
    graph = workflow(path.name[:2])
    assert graph["extra"]["vigor_template"] is True
    view = graph["extra"]["ds"]
    assert view["scale"] >= READABLE
    (note,) = (node for node in graph["nodes"] if node["type"] == "MarkdownNote")
    start, end = ((corner + view["offset"]) * view["scale"] for corner in corners(note))
    assert all(start >= BARS)
    assert all(end <= (LAPTOP["width"], LAPTOP["height"]))


def test_the_thumbnails_are_light_and_differ_at_a_glance():
    glances = {}
    for path in (path.with_suffix(".jpg") for path in WORKFLOWS):
        assert path.stat().st_size < 40_000, path.name
        with Image.open(path) as picture:
            assert picture.size == (400, 400), path.name
            glances[path.stem] = np.asarray(picture.resize((16, 16), Image.Resampling.BOX), float)
    for a, b in combinations(glances, 2):
        assert (abs(glances[a] - glances[b]).max(axis=2) > 40).mean() > 0.2, (a, b)


@pytest.mark.usefixtures("_browser_installed")
def test_a_large_template_opens_from_the_dialog_at_a_readable_zoom(server):
    name, graph = "06 Refine the best draft with LTX", workflow(6)
    with front_end(server) as page:
        page.set_viewport_size(LAPTOP)
        page.get_by_role("button", name="Templates").first.click()
        page.get_by_role("dialog").get_by_text(PACK).first.click()
        page.get_by_test_id(f"template-workflow-{name}").click()
        heading = page.get_by_role("heading", name="Rank the drafts")
        expect(heading).to_be_in_viewport(ratio=1, timeout=30_000)
        page.wait_for_timeout(1000)  # A fit to the view that came late would undo ours.
        assert page.evaluate("app.canvas.ds.scale") == graph["extra"]["ds"]["scale"]
        assert "vigor_template" not in page.evaluate("app.rootGraph.serialize().extra")
        assert page.errors == []


def test_the_training_workflows_have_the_commands_defaults():
    for node in (node for number in (12, 13) for node in workflow(number)["nodes"] if "Train" in node["type"]):
        method, *defaults = TrainingSettings.of(node["type"][-3:].lower()).in_use().values()
        assert node["widgets_values"][1:] == [f"geometry-{method}", "", *defaults]
