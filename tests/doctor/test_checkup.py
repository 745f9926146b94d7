import pytest
from safetensors.torch import save_file

from support.networks import tiny_vggt
from vigor_core import FunctionReward, Score
from vigor_core.command import main
from vigor_core.doctor import checkup, trials
from vigor_core.util.progress import silent


@pytest.fixture(scope="module")
def clips():
    return trials.rendered_clips(silent)


def test_the_classic_back_end_passes_and_a_damaged_checkpoint_fails(clips, tmp_path, capsys, monkeypatch):
    for name in ("vggt/cut.safetensors", "diffusion_models/wan_q4.gguf.safetensors"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("cut off")
    monkeypatch.setattr(checkup, "rendered_clips", lambda progress: clips)
    assert main(["doctor", f"--models={tmp_path}"]) == 1
    text = capsys.readouterr().out
    assert text.startswith("Problems\n- ")
    assert "01 Start here: can run." in text
    assert all(f"classic, {preset} preset: passes all 7" in text for preset in ("default", "paper"))
    assert "classic, default against paper: Spearman" in text
    assert "vggt (cut.safetensors) FAILS to run: 'cut.safetensors' is damaged" in text
    assert "wan_q4.gguf.safetensors' is cut off" in text


def test_a_reward_that_ranks_wrongly_fails(clips):
    found = trials.trial(FunctionReward(lambda frames: 1 / len(frames)), clips, False, silent)
    assert "FAILS: consistent is not above slight warp" in str(found)
    assert "consistent is not above frozen" in found.mistakes


def test_each_checkpoint_is_tried_with_both_presets(tmp_path, monkeypatch):
    save_file(tiny_vggt().state_dict(), tmp_path / "tiny.safetensors")
    monkeypatch.setattr(checkup, "rendered_clips", lambda progress: list(map(checkup.Clip, trials.SHOTS, trials.SHOTS)))
    asked = set()
    monkeypatch.setattr(checkup.PointwiseReward, "score", lambda self, *_: asked.add(self.name) or Score(0.5, "ok", ""))
    lines = list(
        checkup.check_up(checkup.Installation(lambda kind: [tmp_path / "tiny.safetensors"] * (kind == "vggt")))
    )
    assert sum(name.startswith("vggt (tiny") for name in asked) == 2
    assert [line.problem for line in lines if line.text.startswith("vggt (tiny")] == [True, True, False]
