"""The `vigor` command."""

import argparse
import io
import sys
from collections.abc import Sequence

from ..util.errors import VigorError
from ..util.packages import VERSION, optional_imports
from ..util.processes import Processes
from . import doctor, evaluate, pairs, score, train


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="vigor", description="Measure how geometrically consistent videos are.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, command, about in (
        ("score", score, "score and rank videos"),
        ("evaluate", evaluate, "compare sets of videos"),
        ("pairs", pairs, "build preference pairs from a candidate store"),
        ("train", train, "train a LoRA on pairs"),
        ("doctor", doctor, "check the installation and the models"),
    ):
        command.configure(commands.add_parser(name, help=about, description=command.__doc__))
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name that the console cannot show must not end the run.
    try:
        with optional_imports(), Processes.launched(options.device) as processes:
            return int(options.run(options, processes))
    except BrokenPipeError:
        return 1
    except (VigorError, OSError) as error:
        print(f"vigor: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
