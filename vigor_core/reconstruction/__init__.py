"""A clip in 3D: COLMAP, point clouds and splats."""
