import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from tests.conftest import ROOT


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {re.match(r"[\w-]+", each)[0] for each in project["dependencies"]} | {"distributed", "bfcheck"}
    source = "".join(path.read_text() for path in (ROOT / "bfcheck").rglob("*.py"))
    imported = set(re.findall(r"(?m)^\s*(?:import|from) (\w+)(?:[\w.]* import |[\w.]*(?: as \w+)?(?:  #.*)?$)", source))
    owners = packages_distributions()
    used = {owners.get(name, [name])[0].lower().replace("_", "-") for name in imported - sys.stdlib_module_names}
    assert used <= declared


@pytest.mark.slow
def test_the_suite_passes_on_the_lowest_allowed_versions(tmp_path):
    uv = shutil.which("uv", path=f"{ROOT / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    python = tmp_path / "env" / "bin" / "python"
    subprocess.run([uv, "venv", "--python", sys.executable, tmp_path / "env"], check=True)
    install = [uv, "pip", "install", "--python", python]
    subprocess.run(
        [*install, "--resolution", "lowest-direct", "-r", "pyproject.toml", "--extra", "dask"], check=True, cwd=ROOT
    )
    subprocess.run([*install, "pytest", "pytest-xdist", "mpmath", "openpyxl", "nbclient", "ipykernel"], check=True)
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([python, "-m", "pytest", "-q", "-p", "no:cacheprovider"], check=True, cwd=ROOT, env=environment)
