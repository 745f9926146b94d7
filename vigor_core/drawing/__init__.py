"""Overlays and picture files."""
