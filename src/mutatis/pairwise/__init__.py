"""Every sweep over n x m pairs: tiled, threaded, vectorised and never stored."""
