"""The web application: what every request passes through, and its routes."""
