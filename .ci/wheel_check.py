"""Builds the wheel, checks that it is whole, installs it outside the checkout, and runs `kinwise demo` there.

To be quick, it borrows the dependencies of the Python that runs it, and the kernels that the checkout has compiled.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PACKAGES = [ROOT / package for package in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]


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


def install(wheel: Path, home: Path) -> None:
    venv.create(home, symlinks=True)
    subprocess.run([find_uv_bin(), "pip", "install", "--quiet", "--no-deps", "--python", home, wheel], check=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    # Python reads no .pth file in a directory that one names, so the editable install stays out of reach.
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    # Numba takes a cached kernel only if the hash of its source file is the same.
    for name, path in package_files().items():
        if path.suffix in (".nbi", ".nbc"):
            (site / name).parent.mkdir(exist_ok=True)
            shutil.copy(path, site / name)


def run_demo(home: Path) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("KINWISE_", "PYTHONPATH"))}
    ask = [home / "bin/python", "-c", "import sys; print(*sys.path, sep='\\n')"]
    paths = subprocess.check_output(ask, cwd=home, env=environment, text=True).splitlines()
    if {str(package.parent) for package in PACKAGES} & set(paths):
        sys.exit("The checkout can be imported, so the demo would not test the wheel.")
    subprocess.run([home / "bin/kinwise", "demo"], cwd=home, env=environment, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    with TemporaryDirectory(prefix="kinwise-wheel-") as temporary:
        built = build(Path(temporary))
        install(built, Path(temporary, "venv"))
        run_demo(Path(temporary, "venv"))
        print(f"{built.name} is whole, and its demo runs.")
