"""The ComfyUI nodes: one file for each category of the menu."""
