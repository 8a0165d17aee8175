"""The client's side. It speaks only the public REST API, to a server or to the application in this process."""

DEFAULT_URL = "http://127.0.0.1:8000"
