"""The peers. This package runs in `.venv-peers`, which has no Kinwise; `benchmarks.peer` calls it."""
