"""The viewer, and which run a panel shows, in ComfyUI's own front end."""

import re
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

from support.browser import expect_playing, finish, front_end, queue, run, show, wait_until_ready
from support.graphs import scene
from vigor_core.video.encode import write_video

expect.set_options(timeout=30_000)
NOT_RUN = "Run the workflow to see the result."


@pytest.fixture(scope="module")
def page(server, _browser_installed):
    with front_end(server) as opened:
        yield opened
        assert opened.errors == []


def open_in_a_new_tab(page, graph, name, kind):
    page.evaluate("([graph, name]) => app.loadApiJson(graph, name)", [graph, name])
    show_when_active(page, name, kind)


def switch_to(page, name, kind):
    page.locator(".workflow-tab", has_text=name).click()
    show_when_active(page, name, kind)


def show_when_active(page, name, kind):
    page.wait_for_function("name => app.extensionManager.workflow.activeWorkflow.filename == name", arg=name)
    show(page, kind)


def reload(page, kind):
    page.wait_for_timeout(1500)  # ComfyUI stores its tabs after a pause.
    page.reload()
    wait_until_ready(page)
    page.wait_for_function("kind => app.graph.nodes.some(node => node.type == kind)", arg=kind)
    show(page, kind)


def times(page):
    return page.evaluate("[...document.querySelectorAll('.vigor video')].map(video => video.currentTime)")


def test_two_takes_are_compared_in_sync_from_the_keyboard_and_the_timeline(page, server):
    graph = server.graph()
    takes = graph.list_of(scene(graph, frames=32, fault="cut", fault_size=1), scene(graph, frames=32))
    graph.add("VigorRankClips", clips=takes, seeds=graph.out("VigorSeedList", seed=41, count=2))
    open_in_a_new_tab(page, graph, "compare", "VigorRankClips")
    run(page, server)
    expect_playing(page)
    page.locator(".vigor-words").click()
    page.keyboard.press("c")
    expect_playing(page, 2)
    expect(page.locator(".vigor-facts").last).to_contain_text(re.compile("camera: orbit right.*seed 41"))
    expect(page.locator(".vigor-edit")).to_have_text("cut")

    page.keyboard.press("b")
    expect(page.locator(".vigor-clock")).to_have_text("frame 16, 1.0 s")
    page.keyboard.press("ArrowLeft")
    assert times(page) == pytest.approx([15.5 / 16] * 2)
    timeline = page.locator(".vigor-timeline").first
    timeline.click(position={"x": timeline.bounding_box()["width"] * 24.5 / 32, "y": 8})
    page.keyboard.press("o")
    expect(page.locator(".vigor video[src$='plain.mp4']")).to_have_count(2)
    expect_playing(page, 2)
    assert times(page) == pytest.approx([24.5 / 16] * 2)

    page.keyboard.press("Delete")
    page.keyboard.press("Space")
    page.wait_for_function("[...document.querySelectorAll('.vigor video')].every(video => !video.paused)")
    assert page.evaluate("app.graph.nodes.length") == len(graph)


def test_a_muted_node_does_not_show_an_earlier_run(page, server):
    graph = server.graph()
    video = scene(graph, frames=32, fault="cut", fault_size=1)
    trim = graph.add("VigorTrimToSoundStretch", clip=video, score=graph.out("VigorScoreClip", clip=video))
    graph.add("SaveVideo", video=(trim, 0), codec="auto")
    open_in_a_new_tab(page, graph, "muted", "VigorTrimToSoundStretch")
    run(page, server)
    expect(page.get_by_text("Kept frames 0 to 15")).to_be_attached()
    page.evaluate("app.graph.nodes.filter(node => /Trim|Save/.test(node.type)).forEach(node => node.mode = 2)")
    run(page, server)
    expect(page.get_by_text("Kept frames")).to_have_count(0)


def test_a_node_that_a_run_never_reaches_says_that_its_result_is_old(page, server):
    graph = server.graph()
    graph.add(
        "VigorExportClips", clips=graph.out("VigorFilterClips", clips=graph.out("VigorSplitAtCuts", clips=scene(graph)))
    )
    open_in_a_new_tab(page, graph, "blocked", "VigorExportClips")
    run(page, server)
    run(page, server, lambda prompt: prompt["3"]["inputs"].update(min_frames=99))
    expect(page.locator(".vigor", has_text="Exported 1 video")).to_contain_text("From an earlier run.")
    expect(page.get_by_text("From an earlier run.")).to_have_count(1)


def ranking_of(server, folder, count):
    """Tiny videos, each of its own brightness or length, that take a second each while they are held."""
    (server.input / folder).mkdir()
    for index in range(count):
        write_video(
            server.input / folder / f"{index}.mp4", np.full((2 + index // 200, 32, 32, 3), index % 200, np.uint8)
        )
    graph = server.graph()
    graph.add("VigorRankClips", clips=graph.out("VigorLoadClips", folder=folder), reward_model=graph.out("HeldReward"))
    return graph


def test_a_panel_shows_its_own_run_through_a_tab_switch_a_cancel_a_reload_and_a_restart(page, server):
    graph, kind, held = ranking_of(server, "own run", 90), "VigorRankClips", server.input / "held"
    status, viewer = page.locator(".vigor-status").last, page.locator(".vigor").last
    held.touch()
    open_in_a_new_tab(page, graph, "first", kind)
    prompt = queue(page)
    expect(status).to_contain_text("left")
    server.call("/interrupt", {})
    finish(page, server, prompt)
    expect(status).to_have_text("Cancelled.")

    prompt = queue(page)
    expect(status).to_contain_text("done")
    open_in_a_new_tab(page, graph, "second", kind)
    page.wait_for_timeout(2500)
    expect(viewer).to_have_text(NOT_RUN)
    held.unlink()
    finish(page, server, prompt)
    page.wait_for_timeout(500)
    expect(viewer).to_have_text(NOT_RUN)

    switch_to(page, "first", kind)
    expect(viewer.locator("tbody tr")).to_have_count(90)
    expect(status).to_have_text("")
    server.restart()
    reload(page, kind)
    expect(viewer.locator("tbody tr")).to_have_count(90)
    expect_playing(page)


def test_two_thousand_rows_can_be_scrolled_and_searched(page, server):
    graph = ranking_of(server, "two thousand", 1)
    for index in range(1, 2000):
        (server.input / "two thousand" / f"{index}.mp4").hardlink_to(server.input / "two thousand" / "0.mp4")
    open_in_a_new_tab(page, graph, "many", "VigorRankClips")
    run(page, server)
    show(page, "VigorRankClips")
    rows = page.locator(".vigor tbody tr")
    expect(rows).to_have_count(120)
    page.locator(".vigor-list").evaluate("list => list.scrollTop = list.scrollHeight")
    rows.filter(has_text="1999.mp4").click()
    expect(page.locator(".vigor figcaption")).to_contain_text("1999.mp4")
    page.locator(".vigor input[type=search]").fill("1234")
    expect(rows).to_have_count(1)


def test_keep_best_finds_its_takes_after_a_reload_when_its_shot_is_wired_in(page, server):
    graph = server.graph()
    shot = graph.out("StringConcatenate", string_a="wired", string_b="shot", delimiter=" ")
    graph.add("VigorKeepBest", clip=scene(graph), shot=shot)
    open_in_a_new_tab(page, graph, "wired", "VigorKeepBest")
    run(page, server)
    expect_playing(page)
    reload(page, "VigorKeepBest")
    (take,) = server.call(f"/vigor/takes?shot={quote('wired shot')}")["takes"]
    expect(page.locator(".vigor figcaption")).to_contain_text(take["label"])
