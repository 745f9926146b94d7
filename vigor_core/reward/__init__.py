"""From heatmaps to points, to reprojection error, to a reward; and the other reward models."""
