"""Errors, files, records, progress, threads and processes."""
