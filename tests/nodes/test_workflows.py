"""The bundled workflows and their panels, in ComfyUI's own front end."""

from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from support.browser import expect_playing, front_end, load, run, show
from support.comfyui import NodeError
from support.workflows import WORKFLOWS, add_user_files, shrink, workflow
from vigor_core import Fault, Shot
from vigor_core.preference.prompts import read_prompts
from vigor_core.util.seeds import candidate_seeds
from vigor_core.video.encode import write_video

expect.set_options(timeout=30_000)


@pytest.fixture(scope="class")
def page(server, _browser_installed, request):
    add_user_files(server)
    with front_end(server, vue_nodes=request.cls.vue_nodes) as opened:
        yield opened
        assert opened.errors == []


class Panels:
    def test_start_here(self, page, server):
        load(page, workflow(1))
        run(page, server)
        rows = page.locator(".vigor tbody tr")
        expect(rows.locator("td:nth-child(2)")).to_have_text(["video 2", "video 1", "video 3"])
        expect(rows.locator(".vigor-badge")).to_have_text(["consistent", "broken", "broken"])
        rows.last.click()
        expect(page.locator(".vigor-words")).to_contain_text("There is a cut at")
        expect_playing(page)
        page.keyboard.press("End")
        expect(page.locator(".vigor-clock")).to_have_text("frame 48, 3.0 s")

    def test_keep_best_with_wan_2_2(self, page, server):
        shot = f"<img src=x onerror=alert(1)> {self.vue_nodes}"
        graph = workflow(5)
        next(node for node in graph["nodes"] if node["type"] == "VigorKeepBest")["widgets_values"][0] = shot
        load(page, graph)
        expect(page.locator(".vigor")).to_contain_text("No takes yet")
        for _ in range(2):
            run(page, server, shrink)
        load(page, graph)  # The leaderboard comes from disk, with no run.
        show(page, "VigorKeepBest")
        expect_playing(page, 2)
        page.get_by_role("button", name="Keep this one").click()
        expect(page.locator(".vigor figcaption").first).to_contain_text("your pick")
        board = server.call(f"/vigor/takes?shot={quote(shot)}")
        expect(page.locator(".vigor-facts").first).to_contain_text(f"seed {board['takes'][1]['seed']}")

    def test_a_draft_is_picked_by_eye_and_a_changed_prompt_refuses_the_pick(self, page, server):
        graph = workflow(22)
        next(node for node in graph["nodes"] if node["type"] == "VigorSearchDrafts")["widgets_values"][3] = (
            "pick by eye"
        )
        load(page, graph)
        assert not any("images" in output for output in run(page, server, shrink).values())
        show(page, "VigorSearchDrafts")
        expect(page.locator(".vigor circle")).to_have_count(3)
        page.locator(".vigor circle").last.dispatch_event("click")
        expect_playing(page)
        page.get_by_role("button", name="Finish this one").dispatch_event("click")
        assert any("images" in output for output in run(page, server, shrink).values())
        expect(page.locator(".vigor circle")).to_have_count(4)
        expect(page.locator(".vigor-drafts")).to_contain_text(f"Seed {candidate_seeds(0, 3)[-1]} gives")
        page.evaluate("app.graph.nodes.find(node => node.title == 'Prompt').widgets[0].value = 'Another shot'")
        with pytest.raises(NodeError, match="changed since you picked"):
            run(page, server, shrink)

    def test_compare_two_sets(self, page, server):
        graph, name = workflow(16), "=1+1 ../<img src=x onerror=alert(1)> 🎬"
        [node for node in graph["nodes"] if node["type"] == "VigorClipSet"][1]["widgets_values"] = [name]
        load(page, graph)
        run(page, server)
        show(page, "VigorEvaluate")
        panel = page.locator(".vigor-report")
        expect(panel.locator("thead").first.locator("th")).to_have_text(["Set", "base", name])
        expect(panel.locator("tr", has_text="RPT").last).to_contain_text("100%")
        expect(panel.locator("img").first).not_to_have_js_property("naturalWidth", 0)
        expect(panel.locator(".vigor-answer")).to_contain_text("too few prompts to tell")
        expect(panel.locator("a")).to_have_text(["report.html", "summary.csv", "clips.csv"])
        expect(page.get_by_text("% done")).to_have_count(0)
        assert (
            "The worst videos" in page.request.get(server.url + panel.locator("a").first.get_attribute("href")).text()
        )


class TestVueNodes(Panels):
    vue_nodes = True


class TestClassicCanvas(Panels):
    vue_nodes = False

    def test_saved_and_reloaded_each_gives_the_same_prompt(self, page):
        for path in WORKFLOWS:
            load(page, shipped := workflow(path.name[:2]))
            first = page.evaluate("app.graphToPrompt()")
            load(page, first["workflow"])
            assert page.evaluate("app.graphToPrompt()")["output"] == first["output"], path.name
            saved = {node["id"]: node.get("widgets_values") for node in first["workflow"]["nodes"]}
            for node in (node for node in shipped["nodes"] if node["type"].startswith("Vigor")):
                assert (saved[node["id"]] or []) == node["widgets_values"], (path.name, node["type"])

    def test_score_a_video_with_vggt(self, page, server):
        load(page, workflow(2))
        run(page, server, shrink)
        show(page, "VigorReprojectionError")
        expect(page.locator(".vigor figcaption[title*='vggt (tiny']")).to_be_attached()
        heatmap = "app.graph.nodes.find(node => node.type == 'VigorAttentionHeatmap')"
        page.wait_for_function(f"(app.canvas.centerOnNode({heatmap}), {heatmap}.imgs?.length == 10)", polling=500)

    @pytest.mark.parametrize(("number", "candidates"), [(7, 8), (8, 4), (9, 6), (10, 9)])
    def test_a_search_draws_its_tree(self, page, server, number, candidates):
        load(page, workflow(number))
        page.evaluate("window.grown = 0; app.api.addEventListener('vigor.news', () => grown++)")
        outputs = run(page, server, shrink).values()
        assert any(output.get("images", [{}])[0].get("filename", "").startswith("search") for output in outputs)
        page.evaluate(
            "app.canvas.centerOnNode(app.graph.nodes.findLast(n => n.widgets?.some(w => w.name == 'vigor_panel')))"
        )
        panel = page.locator(".vigor").last
        expect(panel.locator("circle")).to_have_count(candidates)
        expect(panel.locator("circle.vigor-winning").first).to_be_attached()
        assert page.evaluate("grown") > candidates
        panel.locator("circle").first.dispatch_event("pointerenter")
        expect(panel.locator(".vigor-preview")).to_contain_text("seed")
        expect(panel.locator(".vigor-preview img")).to_have_js_property("naturalWidth", 259)

    def test_a_pick_from_previews_of_another_seed_is_refused(self, page, server):
        def set_widget(kind, name, value):
            find = "app.graph.nodes.find(node => node.type == kind).widgets.find(widget => widget.name == name)"
            page.evaluate(f"([kind, name, value]) => {{ {find}.value = value }}", [kind, name, value])

        load(page, workflow(10))
        control = "LiteGraph.createNode('VigorSearchStart').widgets[1].value"
        assert page.evaluate(control) == "fixed"
        run(page, server, shrink)
        set_widget("VigorSearchKeep", "pick", 3)
        set_widget("VigorSearchStart", "seed", 77)
        with pytest.raises(NodeError, match="came from seed 0"):
            run(page, server, shrink)
        set_widget("VigorSearchStart", "seed", 0)
        assert any("images" in output for output in run(page, server, shrink).values())

    @pytest.mark.parametrize("number", [21, 23])
    def test_search_drafts_saves_its_winner(self, page, server, number):
        load(page, workflow(number))
        outputs = run(page, server, shrink).values()
        assert any(output.get("images", [{}])[0].get("filename", "").startswith("best") for output in outputs)

    @pytest.mark.parametrize("number", [25, 26])
    def test_a_retake_of_noise_leaves_the_original(self, page, server, number):
        def with_a_cut(prompt):
            shrink(prompt)
            next(node for node in prompt.values() if node["class_type"] == "LoadVideo")["inputs"]["file"] = "cut.mp4"

        write_video(server.input / "cut.mp4", Shot(fault=Fault("cut", 1.0), frames=17, size=(224, 128)).render())
        load(page, workflow(number))
        run(page, server, with_a_cut)
        show(page, "VigorApplyRetake")
        expect(page.locator(".vigor", has_text="The original stays: the retake")).to_be_attached()

    def test_rank_a_folder_keeps_names_as_text(self, page, server):
        name = "<img src=x onerror=alert(1)> 🎬.mp4"
        (server.output / "video" / "warped.mp4").rename(server.output / "video" / name)
        load(page, workflow(3))
        run(page, server)
        show(page, "VigorRankClips")
        expect(page.locator(".vigor tbody td:nth-child(2)")).to_have_text(["sound.mp4", name])

    def test_best_of_n_with_wan_2_1(self, page, server):
        load(page, workflow(4))
        outputs = run(page, server, shrink).values()
        show(page, "VigorRankClips")
        expect(page.locator(".vigor tbody tr")).to_have_count(4)
        expect(page.locator(".vigor-facts")).to_contain_text("seed")
        assert any(output.get("images", [{}])[0].get("filename", "").startswith("best") for output in outputs)

    def test_from_prompts_to_a_lora_and_its_report(self, page, server):
        load(page, workflow(11))
        run(page, server, shrink)
        show(page, "VigorBuildPairs")
        expect(page.locator(".vigor tbody td:nth-child(3)", has_text="training")).to_have_count(2)
        expect_playing(page, 2)

        load(page, workflow(13))
        run(page, server, shrink)
        show(page, "VigorTrainDpo")
        panel = page.locator(".vigor", has_text="geometry-dpo_4.safetensors")
        expect(panel.locator("svg")).to_have_count(3)
        listed = "LiteGraph.registered_node_types.LoraLoaderModelOnly.nodeData.input.required.lora_name[0]"
        page.wait_for_function(f"{listed}.some(name => name.includes('geometry-dpo_4'))")

        def with_more_held_out(prompt):
            shrink(prompt)
            inputs = {node["class_type"]: node["inputs"] for node in prompt.values()}
            inputs["LoraLoaderModelOnly"]["lora_name"] = str(Path("vigor", "geometry-dpo_4.safetensors"))
            inputs["VigorBuildPairs"]["held_out"] = 0.7

        load(page, workflow(14))
        run(page, server, with_more_held_out)
        show(page, "VigorEvaluate")
        panel = page.locator(".vigor-report")
        expect(panel.locator("thead").first.locator("th")).to_have_text(["Set", "base", "LoRA"])
        expect(panel).to_contain_text("Left out 1 prompt that a LoRA was trained on.")
        expect(panel).to_contain_text("geometry-dpo_4.safetensors")

    def test_from_start_images_to_a_5b_lora_and_its_report(self, page, server):
        load(page, workflow(27))
        run(page, server, shrink)
        show(page, "VigorEvaluate")
        panel = page.locator(".vigor-report")
        expect(panel.locator("thead").first.locator("th")).to_have_text(["Set", "base", "LoRA"])
        expect(panel).to_contain_text("geometry-5B_4.safetensors")
        expect(panel).not_to_contain_text("Left out")

    def test_a_prompt_file_is_uploaded_and_listed(self, page, server):
        page.evaluate("app.graph.clear(); app.graph.add(LiteGraph.createNode('VigorLoadPrompts'))")
        show(page, "VigorLoadPrompts")
        file = {"name": "<b>mine.txt", "mimeType": "text/plain", "buffer": b"A hall"}
        page.locator(".vigor input[type=file]").set_input_files(file)
        page.wait_for_function("app.graph.nodes[0].widgets[1].value == '<b>mine.txt'")
        page.locator(".vigor select").focus()
        expect(page.locator(".vigor option", has_text="input/<b>mine.txt")).to_be_attached()

    def test_captions_become_a_suite(self, page, server):
        load(page, workflow(15))
        run(page, server, shrink)
        (suite,) = (server.output / "vigor" / "prompts").glob("suite*.jsonl")
        assert [prompt.text[:20] for prompt in read_prompts(suite)] == ["A room of brightness"] * 2

    def test_one_clip_to_3d(self, page, server):
        graph = workflow(17)
        for node in graph["nodes"]:
            node["mode"] = 0
        load(page, graph)
        texts = " ".join(text for output in run(page, server, shrink).values() for text in output.get("vigor_text", []))
        assert all(part in texts for part in ("6 of 6 frames registered", "matches kept", "On held-out frames: PSNR"))
        assert any((server.output / "vigor" / "colmap").glob("*/sparse/0/points3D.txt"))

    def test_a_sweep_resumes(self, page, server):
        load(page, workflow(18))
        searches = ["no search", "sop, budget 2", "sos, budget 2"]
        for told, shared in (("Generated 1; 0 were there", []), ("Generated 0; 1 were there", ["beam, budget 2"])):
            lines = [text for output in run(page, server, shrink).values() for text in output.get("vigor_text", [])]
            assert [line.partition(":")[0] for line in lines if told in line] == searches + shared

    @pytest.mark.parametrize(("number", "chooser"), [(6, "VigorPickByRank"), (24, "VigorSearchDrafts")])
    def test_an_ltx_workflow_fits_the_servers_node_definitions(self, page, server, number, chooser):
        """With empty files for its models, the server checks every input and wire."""
        graph = workflow(number)
        for model in (model for node in graph["nodes"] for model in node["properties"].get("models", [])):
            (server.base / "models" / model["directory"]).mkdir(exist_ok=True)
            (server.base / "models" / model["directory"] / model["name"]).touch()
        load(page, graph)
        prompt = page.evaluate("app.graphToPrompt()")["output"]
        with pytest.raises(NodeError, match=r"safetensors|header|corrupt"):
            server.wait(server.queue(prompt))
        kinds = {node["class_type"]: node["inputs"] for node in prompt.values()}
        upscaled = prompt[kinds["LTXVLatentUpsampler"]["samples"][0]]["inputs"]["av_latent"]
        assert prompt[upscaled[0]]["class_type"] == chooser
