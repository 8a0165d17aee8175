"""The format of model files: a manifest of tagged parts, and named arrays. `manifest.py` is the place to start."""
