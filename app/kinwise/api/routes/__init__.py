"""The routes under /v1, by resource, and how they take and give files. They only translate."""
