"""Windows and the cumulative reward, with the real classic reward on rendered scenes."""

from dataclasses import dataclass, field, replace

import pytest
from scene_generator import SceneGenerator

from vigor_core import BlendedReward, ClassicBackend, PointwiseReward, Scene
from vigor_core.search import steps
from vigor_core.search.generator import FrameLayout
from vigor_core.search.methods import search
from vigor_core.search.scoring import WindowScorer

SOUND, SLOW, STILL, WARPED, CUT = range(5)


class Scripted(SceneGenerator):
    def frames(self, block, progress):
        elsewhere = replace(self, scene=Scene(9), _frames={})
        return SceneGenerator.frames(elsewhere if block.seed == CUT else self, block, progress)


def rewards(*seed_paths, model=PointwiseReward(), layout=FrameLayout(5, given=1, stride=2), window=3):
    script = {SLOW: (0.3, 0), STILL: (0, 0), WARPED: (1, 0.5)}
    generator = Scripted(Scene(2), "orbit", layout, lambda seed, index: script.get(seed, (1, 0)))
    beams = (steps.start(generator, 0, seed_path=path) for path in seed_paths)
    return [search(beam, WindowScorer(model, window), "sop", 1, 1).paths[0].reward for beam in beams]


def test_a_path_cannot_win_by_slowing_stopping_or_cutting():
    sound, *others = rewards(*([SOUND, SOUND, late, late] for late in (SOUND, SLOW, STILL, WARPED, CUT)), [STILL] * 4)
    assert sound > 0.6
    assert max(others) < sound - 0.05
    assert others[-1] == pytest.approx(0.1, abs=0.01)


def test_a_path_that_makes_the_wanted_move_ranks_first():
    paths = [SOUND] * 4, [SOUND, SOUND, WARPED, WARPED], [STILL] * 4
    sound, warped, still = rewards(*paths, model=PointwiseReward(want="orbit_right"))
    assert sound > warped > 0.5 > still
    assert rewards(paths[0], model=PointwiseReward(want="dolly_in"))[0] < 0.5


def test_a_blend_is_judged_as_its_parts_are():
    path = [SOUND, SOUND, SLOW, SLOW]
    blend = BlendedReward(((PointwiseReward(), 1), (PointwiseReward(), 2)))
    assert rewards(path, model=blend) == pytest.approx(rewards(path))


def test_a_window_spans_its_latent_frames_from_an_early_anchor():
    @dataclass(frozen=True)
    class Spy(ClassicBackend):
        seen: list = field(default_factory=list)

        def estimate(self, window, progress):
            self.seen.append(([frame.index for frame in window.key_frames], window.references))
            return super().estimate(window, progress)

    spy = Spy()
    rewards([SOUND] * 7, [WARPED] * 7, model=PointwiseReward(spy), layout=FrameLayout(8, 1, 1, 2), window=7)
    assert spy.seen[:7] == spy.seen[7:]
    assert (spy.seen[0], spy.seen[6]) == (([0, 2], (0, 1)), ([2, 4, 6, 10, 12, 14], (0, 5)))
