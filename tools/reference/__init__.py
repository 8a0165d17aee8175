"""The pages of docs/reference, made from the code. `make reference` writes them."""

from pathlib import Path

from tools.reference import api, codes, commands, python, settings

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
PAGES = {
    "api.md": api.page,
    "codes.md": codes.page,
    "commands.md": commands.page,
    "python.md": python.page,
    "settings.md": settings.page,
}
