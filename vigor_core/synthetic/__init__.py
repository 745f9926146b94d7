"""Render test scenes whose geometry is known."""
