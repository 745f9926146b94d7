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
