"""The columns that a report can have."""

from dataclasses import dataclass

from .matching import INTERVALS

HIGHER, NEITHER, LOWER = 1, 0, -1


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    metric: str
    better: int
    digits: int
    about: str
    """One line, for someone who has not read the papers."""


_VBENCH = {
    "SC": "how alike the subject stays",
    "BC": "how alike the background stays",
    "MS": "how smooth the motion is",
    "DD": "how many videos move much",
    "AQ": "how pleasing the frames are",
    "IQ": "how sharp and clean the frames are",
    "Total": "the mean of its figures, without DD",
}

# fmt: off
COLUMNS = (
    Column("motion", "Motion", "motion", NEITHER, 1,
           "How many pixels the camera carries a typical point. Less motion makes most other columns look better."),
    Column("subject_motion", "Subject motion", "motion", NEITHER, 3, "The share of the picture that moves by itself."),
    Column("stills", "Stills", "motion", NEITHER, 2, "The share of videos that are one picture, frozen or sliding."),
    Column("psnr", "PSNR", "rerender", HIGHER, 2, "How closely a frame matches its 3D rebuild from the other frames."),
    Column("ssim", "SSIM", "rerender", HIGHER, 4, "How well that rebuild keeps the frame's structure, up to 1."),
    Column("lpips", "LPIPS", "rerender", LOWER, 4, "How different that rebuild looks from the frame."),
    Column("coverage", "Coverage", "rerender", NEITHER, 2, "The share of the frame that the rebuild covers."),
    Column("epi", "EPI", "epi", LOWER, 3, "How many pixels matched details are from fitting one camera move."),
    Column("rpx", "RPX", "rpx", LOWER, 4, "How different a frame looks from another one moved into its place."),
    Column("rpt", "RPT", "rpt", LOWER, 3, "How many pixels tracked points are from their place in a solid scene."),
    Column("reward", "Reward", "rpt", HIGHER, 3, "What VIGOR ranks, searches and trains by, from 0 to 1."),
    Column("num_pts", "num_pts", "matching", HIGHER, 0, "How many details are found again 30 frames later."),
    Column("num_inliers_F", "num_inliers_F", "matching", HIGHER, 0, "How many of those fit one solid scene."),
    Column("keep_ratio", "keep_ratio", "matching", HIGHER, 3, "The share of matched details that fit one solid scene."),
    Column("mean_err", "mean_err", "matching", LOWER, 3, "The mean error of the details that fit, in pixels."),
    Column("rmse", "rmse", "matching", LOWER, 3, "The same, with large errors counting more."),
    *(Column(f"keep_ratio_{interval}", f"keep_ratio at {interval}", "stability", HIGHER, 3,
             f"The share of matched details that fit one solid scene, {interval} frames apart.")
      for interval in INTERVALS),
    Column("registered", "Registered", "sfm", HIGHER, 2, "The share of frames that fit into one 3D reconstruction."),
    Column("points", "Points", "sfm", HIGHER, 0, "How many 3D points that reconstruction has."),
    Column("sfm_err", "SfM error", "sfm", LOWER, 3, "How many pixels those points are off in the frames."),
    Column("splat_psnr", "Splat PSNR", "splats", HIGHER, 2, "How closely Gaussian splats match frames they never saw."),
    Column("splat_ssim", "Splat SSIM", "splats", HIGHER, 4, "How well they keep those frames' structure, up to 1."),
    Column("splat_lpips", "Splat LPIPS", "splats", LOWER, 4, "How different they look from those frames."),
    *(Column(f"vbench_{name.lower()}", name, "vbench", HIGHER, 2, f"From VBench, in per cent: {about}.")
      for name, about in _VBENCH.items()),
)
# fmt: on
