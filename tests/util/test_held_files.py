"""Windows refuses to replace or delete a file that another program has open."""

from pathlib import Path

import pytest
import torch

from support.stores import filled, tiny_wan
from vigor_core import TrainingSettings, VigorError, build_pairs, train_lora
from vigor_core.training.state import steps_saved
from vigor_core.util import files


@pytest.fixture
def hold(monkeypatch):
    """Refuses so many changes of the file with this name."""

    def start(name, times):
        left = iter(range(times))

        def guarded(change):
            def call(path, *target, **options):
                if Path((*target, path)[0]).name == name and next(left, None) is not None:
                    raise PermissionError(13, "Access is denied")
                return change(path, *target, **options)

            return call

        monkeypatch.setattr(files.time, "sleep", lambda seconds: None)
        for method in ("replace", "unlink"):
            monkeypatch.setattr(Path, method, guarded(getattr(Path, method)))

    return start


def test_a_brief_hold_is_waited_for(tmp_path, hold):
    hold("a", 3)
    files.atomic_write(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"
    hold("a", 3)
    files.remove(tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_a_lasting_hold_is_named_and_leaves_the_file_whole(tmp_path, hold):
    (tmp_path / "a").write_bytes(b"old")
    hold("a", 1000)
    with pytest.raises(VigorError, match="another program has it open"):
        files.atomic_write(tmp_path / "a", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_training_goes_on_while_its_checkpoint_is_held(tmp_path, hold):
    pairs, model = build_pairs(filled(tmp_path / "store", 2)), tiny_wan(tmp_path / "wan")
    hold("checkpoint.safetensors", 100)
    settings = TrainingSettings.of("sft", steps=3, batch=1, rank=1, save_minutes=0.0)
    assert train_lora(pairs, model, tmp_path / "run", settings, device=torch.device("cpu")).is_file()
    assert steps_saved(tmp_path / "run") == 3
