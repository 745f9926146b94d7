"""Read, sample and resize clips, and render test scenes with known geometry."""
