"""Clips on disk, and their scores."""
