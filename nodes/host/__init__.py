"""Everything that leans on the internals of ComfyUI. tests/nodes checks each assumption against a real one."""
