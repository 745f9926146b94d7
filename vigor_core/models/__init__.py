"""Download, load and place networks."""
