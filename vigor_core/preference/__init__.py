"""Stored candidates and what was preferred among them."""
