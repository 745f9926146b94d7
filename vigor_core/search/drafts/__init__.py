"""Search a model that denoises all frames at once: score each seed's predicted clip early, and finish only the best."""
