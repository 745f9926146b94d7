"""The server's side of the viewer: what it may play, and the routes that it calls."""
