"""Parts of graphs on the tiny models."""

import json


def scene(graph, output=0, **options):
    """Output 0 is a VIDEO, and 1 an IMAGE."""
    return graph.add("VigorRenderScene", **{"frames": 12, **options}), output


def generation(graph, store, model="wan_t2v", prompts=None, **options):
    """The inputs of Generate Candidates."""
    model, clip = graph.out("UNETLoader", unet_name=f"{model}.safetensors"), graph.out("TinyClip")
    return {
        "store": graph.out("VigorOpenStore", name=store),
        "prompts": prompts or graph.out("VigorComposePrompts", count=2),
        "model": model,
        "clip": clip,
        "vae": graph.out("VAELoader", vae_name="wan.safetensors"),
        "negative": graph.out("CLIPTextEncode", clip=clip, text="bad"),
        "latent": graph.out("EmptyHunyuanLatentVideo", width=64, height=48, length=5),
        "sampler": graph.out("KSamplerSelect", sampler_name="euler"),
        "sigmas": graph.out("BasicScheduler", model=model, scheduler="simple", steps=2),
        "reward_model": graph.out("BrightnessReward"),
        "seeds": 2,
        **options,
    }


class Setup:
    """The stock Causal-Forcing graph, ready for the stock sampler or for ours."""

    def __init__(self, server, seed=3, block=1, image=False, length=13, width=64, lora=False, model=None, **start):
        self.server, self.graph = server, server.graph()
        out = self.graph.out
        self.vae, self.reward = out("VAELoader", vae_name="wan.safetensors"), out("BrightnessReward")
        model = model(self.graph) if model else out("UNETLoader", unet_name="wan_causal.safetensors")
        model = out("LoraLoaderModelOnly", model=model, lora_name="wan.safetensors") if lora else model
        size = {"width": width, "height": width * 3 // 4, "length": length}
        latent = out("EmptyARVideoLatent", **size)
        if image:
            picture = self.graph.add("VigorRenderScene", frames=2), 1
            node = self.graph.add("ARVideoI2V", model=model, vae=self.vae, start_image=picture, **size)
            model, latent = (node, 0), (node, 1)
        prompt = out("CLIPTextEncode", clip=out("TinyClip"), text="a hall")
        self.shared = {
            "model": model,
            "positive": prompt,
            "sigmas": out("BasicScheduler", model=model, scheduler="simple", steps=4),
        }
        self.seed, self.block, self.latent, self.options = seed, block, latent, start

    def stock(self):
        sampler = self.graph.out("SamplerARVideo", num_frame_per_block=self.block)
        inputs = {"negative": self.shared["positive"], "sampler": sampler, "latent_image": self.latent}
        return self.graph.out("SamplerCustom", noise_seed=self.seed, cfg=1.0, **self.shared, **inputs)

    def start(self, **options):
        inputs = {"vae": self.vae, "latent": self.latent, "seed": self.seed, "block_size": self.block}
        return self.graph.out("VigorSearchStart", **self.shared, **inputs, **self.options, **options)

    def step(self, name, beam, **options):
        scores = {"reward_model": self.reward} if name in ("", "Score") else {}
        return self.graph.out(f"VigorSearch{name}", beam=beam, **scores, **options)

    def chain(self, beam, paths, children, rounds):
        for _ in range(rounds):
            beam = self.step("Keep", self.step("Score", self.step("Branch", beam, children=children)), paths=paths)
        return beam

    def finish(self, beam):
        """The latent, frames, report and counts of calls."""
        node = self.graph.add("VigorSearchFinish", beam=beam)
        wires = (node, 0), (node, 1), (node, 2), self.graph.out("SearchMeter", after=(node, 2))
        (latent,), (images,), (report,), (calls,) = self.server.see(self.graph, *wires)
        return latent, images, json.loads(report), calls

    def see(self, wire):
        return self.server.see(self.graph, wire)[0][0]


def meter(server, **options):
    """The counts of calls since the last reading."""
    graph = server.graph()
    return server.see(graph, graph.out("SearchMeter", **options))[0][0]


class Drafts:
    """A graph for a model that denoises all frames at once, ready for the stock samplers or for Search Drafts."""

    def __init__(self, server, model="wan_t2v", sampler="euler", steps=8, cfg=3.0, two_experts=False, text="a hall"):
        self.server, self.graph = server, server.graph()
        add, out = self.graph.add, self.graph.out
        family = "ltx" if model.startswith("ltx") else "wan_5b" if model == "wan_5b" else "wan"
        self.vae = out("VAELoader", vae_name=f"{family}.safetensors")
        names = [model, f"{model}_low"][: 1 + two_experts]
        self.models = [out("UNETLoader", unet_name=f"{name}.safetensors") for name in names]
        clip, size = out("TinyClip"), {"width": 64, "height": 64, "length": 9}
        self.prompts = {key: out("CLIPTextEncode", clip=clip, text=key + text) for key in ("positive", "negative")}
        picture = out("ImageFromBatch", image=scene(self.graph, 1, frames=2))
        if model == "wan_i2v":
            node = add("WanImageToVideo", **self.prompts, vae=self.vae, start_image=picture, **size)
            self.prompts, self.latent = {"positive": (node, 0), "negative": (node, 1)}, (node, 2)
        elif family == "wan_5b":
            self.latent = out("Wan22ImageToVideoLatent", vae=self.vae, start_image=picture, **size)
        elif family == "ltx":
            self.prompts = {key: out("WithAttentionMask", prompt=prompt) for key, prompt in self.prompts.items()}
            empty = out("EmptyLTXVLatentVideo", **size)
            self.latent = out("LTXVImgToVideoInplace", vae=self.vae, image=picture, latent=empty, strength=0.7)
            if model == "ltx_av":
                self.latent = out("LTXVConcatAVLatent", video_latent=self.latent, audio_latent=out("SilentAudio"))
        else:
            self.latent = out("EmptyHunyuanLatentVideo", **size)
        self.sampler_name, self.steps, self.cfg = sampler, steps, cfg
        self.sampler = out("KSamplerSelect", sampler_name=sampler)
        self.sigmas = out("BasicScheduler", model=self.models[0], scheduler="simple", steps=steps)

    def stock(self, seed):
        """KSampler (Advanced), once for each expert, as ComfyUI's own Wan 2.2 workflows have it."""
        if self.sampler_name == "uni_pc":
            return self._stock_custom(seed)
        shared = {**self.prompts, "steps": self.steps, "cfg": self.cfg, "sampler_name": self.sampler_name}
        first = {"model": self.models[0], "noise_seed": seed, "latent_image": self.latent}
        if len(self.models) == 1:
            return self.graph.out("KSamplerAdvanced", **shared, **first)
        half = self.steps // 2
        noisy = self.graph.out(
            "KSamplerAdvanced", **shared, **first, end_at_step=half, return_with_leftover_noise="enable"
        )
        second = {"model": self.models[1], "add_noise": "disable", "latent_image": noisy, "start_at_step": half}
        return self.graph.out("KSamplerAdvanced", **shared, **second)

    def _stock_custom(self, seed):
        """For uni_pc, KSampler makes other sigmas than the scheduler node does."""
        split, latent = self.graph.add("SplitSigmas", sigmas=self.sigmas, step=self.steps // 2), self.latent
        for index, model in enumerate(self.models):
            inputs = {**self.prompts, "cfg": self.cfg, "sampler": self.sampler, "latent_image": latent, "model": model}
            noise = {"add_noise": False} if index else {"noise_seed": seed}
            sigmas = (split, index) if len(self.models) > 1 else self.sigmas
            latent = self.graph.out("SamplerCustom", **inputs, **noise, sigmas=sigmas)
        return latent

    def search(self, **options):
        """The node's id."""
        guiders = [self.graph.out("CFGGuider", model=model, **self.prompts, cfg=self.cfg) for model in self.models]
        inputs = {"sampler": self.sampler, "sigmas": self.sigmas, "latent": self.latent, "vae": self.vae}
        inputs |= dict(zip(("guider", "low_noise_guider"), guiders, strict=False))
        inputs |= {"reward_model": self.graph.out("BrightnessReward"), "seeds": 4}
        return self.graph.add("VigorSearchDrafts", **inputs | options)

    def result(self, **options):
        """The latent, the seed, the report and the counts of calls."""
        meter(self.server)
        node = self.search(**options)
        wires = (node, 2), (node, 3), (node, 5), self.graph.out("SearchMeter", after=(node, 5))
        return [seen[0] for seen in self.server.see(self.graph, *wires)]

    def see(self, wire):
        return self.server.see(self.graph, wire)[0][0]
