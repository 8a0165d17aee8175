"""What the registry imports until it takes `ModelFiles` from `format/files.py`."""

from pathlib import Path

from kinwise.model.format import files


def ModelFiles(data_dir: Path, _: object) -> files.ModelFiles:
    return files.ModelFiles(data_dir)
