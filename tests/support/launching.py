"""The `vigor` command under `accelerate launch`."""

import os
import socket
import subprocess
import sys


def launch_two(*arguments, program=("-m", "vigor_core")):
    """The lines that two CPU processes on loopback print. accelerate starts several only with --multi_gpu."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port}"
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **loopback}
    command = [sys.executable, *launch.split(), *program, *arguments, "--device=cpu"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()
