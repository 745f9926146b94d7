"""A real ComfyUI on loopback, with this pack and tiny models."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

from safetensors.torch import save_file

from .networks import random_cotracker, random_vgg16_features, tiny_vggt

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COMFYUI = Path(os.environ.get("COMFYUI_ROOT") or ROOT / ".cache" / "ComfyUI")
PACK = "ComfyUI VIGOR"


class NodeError(Exception):
    """A node raised; the text is what the user is shown."""


class Graph(dict):
    """A prompt in the API's form. `add` returns a node's id, and `(id, n)` is its output n."""

    def __init__(self, definitions):
        super().__init__()
        self.definitions = definitions

    def add(self, kind, /, **inputs):
        for name, (kinds, *options) in self.definitions[kind]["input"].get("required", {}).items():
            options = options[0] if options else {}
            choices = kinds if isinstance(kinds, list) else options.get("options")
            if name not in inputs and ("default" in options or choices):
                inputs[name] = options.get("default", choices and choices[0])
        inputs = {name: list(value) if isinstance(value, tuple) else value for name, value in inputs.items()}
        self[node := str(len(self) + 1)] = {"class_type": kind, "inputs": inputs}
        return node

    def out(self, kind, /, **inputs):
        return self.add(kind, **inputs), 0

    def list_of(self, *items):
        return self.out("CreateList", **{f"inputs.input{index}": item for index, item in enumerate(items)})


class Server:
    def __init__(self, base, models_of=None):
        self.base, self.input, self.output = base, base / "input", base / "output"
        for folder in ("input", "output", "custom_nodes"):
            (base / folder).mkdir(parents=True)
        (base / "custom_nodes" / PACK).symlink_to(ROOT)
        (base / "custom_nodes" / "helper_pack.py").symlink_to(HERE / "helper_pack.py")
        if models_of:
            (base / "models").symlink_to(models_of.base / "models")
            return
        for folder in ("vggt", "cotracker", "lpips"):
            (base / "models" / folder).mkdir(parents=True)
        subprocess.run([sys.executable, "-I", HERE / "comfy_models.py", COMFYUI, base / "models"], check=True)
        save_file(tiny_vggt().state_dict(), base / "models/vggt/tiny.safetensors")
        save_file(random_cotracker().state_dict(), base / "models/cotracker/random.safetensors")
        save_file(random_vgg16_features(), base / "models/lpips/random.safetensors")

    def start(self, *options, port=0, **environment):
        if not port:
            with socket.socket() as free:
                free.bind(("127.0.0.1", 0))
                port = free.getsockname()[1]
        self.url, self.log = f"http://127.0.0.1:{port}", self.base / "log.txt"
        command = [sys.executable, "main.py", "--cpu", "--listen", "127.0.0.1", "--port", str(port), *options]
        command += ["--disable-api-nodes", "--disable-auto-launch", "--base-directory", self.base]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--database-url", "sqlite:///:memory:"],
                cwd=COMFYUI,
                stdout=log,
                stderr=log,
                env={**os.environ, "HF_HUB_OFFLINE": "1", **environment},
            )
        for _ in range(900):
            assert self.process.poll() is None, self.log.read_text()
            try:
                self.definitions = self.call("/object_info")
                return self
            except OSError:
                time.sleep(0.2)
        raise TimeoutError(self.log.read_text())

    def stop(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """At the same address, so that an open page finds it again."""
        self.stop()
        self.start(port=int(self.url.rpartition(":")[2]))

    def call(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, {"Content-Type": "application/json"})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise NodeError(error.read().decode()) from None

    def graph(self):
        return Graph(self.definitions)

    def queue(self, graph):
        answer = self.call("/prompt", {"prompt": graph})
        assert not answer["node_errors"], answer
        return answer["prompt_id"]

    def wait(self, prompt_id, pause=time.sleep):
        """The run's history entry."""
        for _ in range(6000):
            if history := self.call(f"/history/{prompt_id}"):
                for kind, message in history[prompt_id]["status"]["messages"]:
                    if kind == "execution_error":
                        raise NodeError(message["exception_message"], "".join(message["traceback"][-3:]))
                return history[prompt_id]
            pause(0.05)
        raise TimeoutError(self.log.read_text())

    def run(self, graph):
        """What each output node shows, by id."""
        return self.wait(self.queue(graph))["outputs"]

    def see(self, graph, *wires):
        """Run the graph. For each wire, a description of each item on it."""
        probes = [graph.add("Probe", value=wire) for wire in wires]
        outputs = self.run(graph)
        return [[json.loads(item) for item in outputs[probe]["seen"]] for probe in probes]
