"""Installs Kinwise outside the checkout, from its wheel and from a git URL, and follows the tutorial with each.

The wheel is of the files as they are, and the URL of the last commit. To be quick, both borrow the dependencies of the
Python that runs this, and the kernels that the checkout has compiled.
"""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PACKAGES = [ROOT / package for package in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
MANUAL = run_path(str(ROOT / "tests/docs/manual.py"))
# The user's own settings, and whatever leads to the checkout.
UNSET = ("KINWISE_", "PYTHONPATH", "COLUMNS")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(UNSET)}
# The kernels were copied, so the server need not start a compiler to find that out.
PREPARE = """
import sys
from kinwise.services import warm_up
warm_up._receipt().parent.mkdir(exist_ok=True)
warm_up._receipt().touch()
print(*sys.path, sep="\\n")
"""


def package_files() -> dict[str, Path]:
    """By their names in a wheel."""
    files = ((package, path) for package in PACKAGES for path in package.rglob("*") if path.is_file())
    return {path.relative_to(package.parent).as_posix(): path for package, path in files}


def build(directory: Path) -> Path:
    subprocess.run([find_uv_bin(), "build", "--quiet", "--wheel", "--out-dir", directory, ROOT], check=True)
    (wheel,) = directory.glob("*.whl")
    with ZipFile(wheel) as archive:
        missing = {name for name in package_files() if "__pycache__" not in name} - set(archive.namelist())
    if missing:
        sys.exit(f"The wheel lacks {', '.join(sorted(missing))}.")
    return wheel


def install(source: str, home: Path) -> None:
    venv.create(home, symlinks=True)
    subprocess.run([find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "--python", home, source], check=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    # Python reads no .pth file in a directory that one names, so the editable install stays out of reach.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    # Numba takes a cached kernel only if the hash of its source file is the same.
    for name, path in package_files().items():
        if path.suffix in (".nbi", ".nbc"):
            (site / name).parent.mkdir(exist_ok=True)
            shutil.copy(path, site / name)
    paths = subprocess.check_output([home / "bin/python", "-c", PREPARE], cwd=home, env=ENVIRONMENT, text=True)
    if {str(package.parent) for package in PACKAGES} & set(paths.splitlines()):
        sys.exit("The checkout can be imported, so the tutorial would not test what was installed.")


@contextmanager
def serving(home: Path) -> Iterator[str]:
    """The address of `kinwise serve`, which is on a free port in place of the tutorial's 8000."""
    settings = ENVIRONMENT | {"KINWISE_PORT": "0", "KINWISE_THREADS": "1", "KINWISE_LOG_LEVEL": "warning"}
    command = [home / "bin/kinwise", "serve"]
    with subprocess.Popen(command, cwd=home, env=settings, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (address := re.search(r"http://[\d.:]+\d", server.stdout.readline())):
                sys.exit("The installed server did not start.")
            yield address[0]
        finally:
            server.terminate()


def follow_tutorial(home: Path) -> list[str]:
    """What each of its commands prints."""
    commands = [shlex.split(command) for command in MANUAL["commands"]("tutorial.md")]
    with serving(home) as url:
        how = {"cwd": home, "env": ENVIRONMENT | {"KINWISE_URL": url}, "encoding": "utf-8"}
        return [subprocess.check_output([home / "bin" / program, *words], **how) for program, *words in commands]


def without_figures(text: str) -> str:
    return " ".join(re.sub(r"\d+\.\d+|\d+(?=%)", "N", text).split())


def percentages(text: str, start: str) -> list[float]:
    """Those on the first line that starts so."""
    line = next(line for line in text.splitlines() if line.strip().startswith(start))
    return [float(each) for each in re.findall(r"([\d.]+)%", line)]


def false_claims(printed: list[str], home: Path) -> list[str]:
    """What the tutorial shows or says, and the commands do not bear out."""
    _, _, trained, ranked, explained, changed, added, _ = printed
    model, baseline, rule = percentages(trained, "accuracy")
    (after_change, before), (after_adding, _) = percentages(changed, "263"), percentages(added, "263")
    with (home / "quiet.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    risks = [float(row["_probability"]) for row in rows]
    claims = {
        "The model is far better than the baseline": model > baseline + 20,
        "It is about level with one rule": abs(model - rule) < 3,
        "It depends on deliveries, then returns": re.search(r"depends.*\n.*\n.*delivery days.*\n.*returned", trained),
        "Customer 263 is among the five": re.search(r"^ *263 ", ranked, re.MULTILINE),
        "A typical risk is about 20%": abs(percentages(explained, "A typical")[0] - 20) < 5,
        "That customer's is about 90%": abs(before - 90) < 5,
        "Both what-ifs lower it, the second more": after_adding < after_change < before,
        "The file has all, the highest risk first": len(rows) == 300 and risks == sorted(risks, reverse=True),
        "It has their reasons": all(row["_reason_1"] for row in rows),
    }
    shown = [line for block in MANUAL["blocks"]("tutorial.md", "text") for line in block.splitlines()]
    claims |= {line: without_figures(line) in without_figures("".join(printed)) for line in shown}
    return [claim for claim, holds in claims.items() if not holds]


def check(source: str, home: Path) -> None:
    install(source, home)
    printed = follow_tutorial(home)
    if false := false_claims(printed, home):
        sys.exit("\n".join([*printed, f"Installed from {source}, the tutorial is wrong in:", *false]))
    print(f"Installed from {source}, the tutorial runs as written.")


if __name__ == "__main__":
    with TemporaryDirectory(prefix="kinwise-wheel-") as temporary:
        check(str(build(Path(temporary))), Path(temporary, "wheel"))
        if (ROOT / ".git").exists():
            check(f"git+{ROOT.as_uri()}", Path(temporary, "git"))
        else:
            print("This is no git checkout, so the install from a git URL was not checked.")
