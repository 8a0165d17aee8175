import re

import pytest
from typer.main import get_command

from benchmarks.__main__ import app
from benchmarks.errors import BenchmarkError
from benchmarks.report import DOCS, hardware, table, write_table
from benchmarks.speed import PARTS


def test_a_table_names_its_hardware_and_threads():
    lines = table(["set", "rows"], [["loans", 682]], threads=2).splitlines()

    assert lines == [
        "| set | rows |",
        "| --- | --- |",
        "| loans | 682 |",
        "",
        f"Measured with 2 threads on {hardware()}.",
    ]


def test_writing_replaces_one_table_and_nothing_else(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Above\n<!-- a -->\nold\n<!-- a -->\n<!-- b -->\nkept\n<!-- b -->\n")

    write_table(page, "a", "first")
    write_table(page, "a", r"second \1")

    assert page.read_text() == "Above\n<!-- a -->\nsecond \\1\n<!-- a -->\n<!-- b -->\nkept\n<!-- b -->\n"


def test_a_page_names_each_machine_once(tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text("".join(f"<!-- {name} -->\n" * 2 for name in ("hardware", "a", "b", "c")))
    old, new = "Old (2 cores), Python 3.11.7", "New (8 cores), Python 3.13.0"

    for name, machine, threads in [("a", old, 1), ("b", old, 1), ("c", old, 2), ("b", new, 4)]:
        monkeypatch.setattr("benchmarks.report.hardware", lambda machine=machine: machine)
        one = table(["set"], [[name]], threads=threads)
        write_table(page, name, f"{one}\n\n{one} It took 2.5 s.")

    _, listed, tables = page.read_text().split("<!-- hardware -->")
    assert listed.splitlines()[3:] == [f"| {old} | `a` (1), `c` (2) |", f"| {new} | `b` (4) |"]
    assert tables.split("<!-- b -->")[1] == "\n" + "| set |\n| --- |\n| b |\n\n" * 2 + "It took 2.5 s.\n"


@pytest.mark.parametrize("markers", [0, 1, 3])
def test_a_page_without_a_pair_of_markers_is_left_alone(tmp_path, markers):
    page, text = tmp_path / "page.md", "Prose\n" + "<!-- a -->\nmore\n" * markers
    page.write_text(text)

    with pytest.raises(BenchmarkError, match="<!-- a --> twice"):
        write_table(page, "a", "new")

    assert page.read_text() == text


@pytest.mark.parametrize("name", PARTS)
def test_a_part_has_its_place_in_the_docs(name):
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")

    assert f": `{name}`\n" in page
    assert page.count(f"<!-- {name} -->") == 2


def test_the_docs_name_every_command_and_no_other():
    manual = "\n".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))

    assert set(re.findall(r"-m benchmarks ([a-z][\w-]+)", manual)) == set(get_command(app).commands)
