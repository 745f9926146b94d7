"""Cameras and projection, the back ends that estimate them, and the trackers."""
