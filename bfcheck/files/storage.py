"""Results as netCDF: one labelled dataset with its seed, package versions and format version."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xarray as xr

from bfcheck import __version__
from bfcheck.support.atomic import write_atomically
from bfcheck.support.errors import InputError

FORMAT_VERSION = 1


def versions() -> dict[str, str]:
    """The versions of the packages on which a result depends."""
    packages = ("pymc", "pytensor", "nutpie", "arviz", "numpy", "scipy", "xarray")
    return {"bfcheck": __version__} | {name: version(name) for name in packages}


def require_known_format(found: Any, what: str) -> None:
    """Refuse what a newer release wrote."""
    if not str(found).isdecimal() or int(found) > FORMAT_VERSION:
        raise InputError(
            f"{what} has format version {found}, which is newer than this release's {FORMAT_VERSION}. Upgrade bfcheck."
        )


def _merged(result: xr.Dataset, check: xr.Dataset) -> xr.Dataset:
    """Join an analysis and its cross-check. Where both use a name, the check's coordinate or variable says so."""
    shared = [
        name
        for name in check.variables
        if name in result.variables and not check[name].variable.equals(result[name].variable)
    ]
    result = result.rename({name: f"result_{name}" for name in shared if name in check.data_vars})
    check = check.rename({name: f"checked_{name}" for name in shared if name in check.coords})
    return xr.merge([result, check], compat="override", join="exact", combine_attrs="no_conflicts")


def save(result: Any, path: str | Path, *, check: Any = None, seed: int | None = None) -> None:
    """Write a result, and optionally its cross-check and seed, to a netCDF file that `load` opens."""
    if not (isinstance(result, xr.Dataset) or hasattr(result, "to_dataset")):
        raise InputError(f"Expected a result of bfcheck, but got {type(result).__name__}.")
    dataset = result.copy() if isinstance(result, xr.Dataset) else result.to_dataset().assign_attrs(summary=str(result))
    if check is not None:
        dataset = _merged(dataset, check.to_dataset()).assign_attrs(summary=f"{result}\n\n{check}")
    defaults = {"kind": type(result).__name__, "versions": json.dumps(versions())}
    dataset.attrs = defaults | dataset.attrs | {"format": "bfcheck", "format_version": FORMAT_VERSION}
    if seed is not None:
        dataset.attrs["seed"] = seed
    write_atomically(Path(path), bytes(dataset.to_netcdf(engine="h5netcdf")))


def load(path: str | Path) -> xr.Dataset:
    """Open a saved result or a study's results as a dataset. Nothing is unpickled.

    ``attrs`` holds the `kind` of result, its printed `summary`, the `seed` and the package `versions`.
    """
    file = Path(path, "results.nc") if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"No such file: {str(file)!r}. Check the name and the folder.")
    try:
        dataset = xr.load_dataset(file, engine="h5netcdf")
    except (OSError, ValueError):
        dataset = xr.Dataset()
    if dataset.attrs.get("format") != "bfcheck":
        raise InputError(f"{str(file)!r} is not a result saved by bfcheck, or it is damaged.")
    require_known_format(dataset.attrs.get("format_version"), repr(str(file)))
    return dataset
