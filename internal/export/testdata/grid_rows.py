"""Turns each grid here into rows (time-to-go, state, value), placing the nodes as its toolbox does."""
import pathlib

import numpy as np
import scipy.io


def save(path, names, times, vectors, values):
    grids = np.meshgrid(times, *vectors, indexing="ij")
    assert grids[0].shape == values.shape, path
    np.stack([*grids, values], axis=-1).astype(np.float64).tofile(f"{path}.rows")
    pathlib.Path(f"{path}.names").write_bytes("|".join(names).encode())


for path in pathlib.Path().glob("*.npz"):
    f = np.load(path)
    vectors = [np.linspace(f["lo"][i], f["hi"][i], n, endpoint=i not in f["periodic_dims"]) for i, n in enumerate(f["shape"])]
    if "times" in f:
        save(path, f["state_names"], f["times"] * (1 if "kind forward" in f["description"][0] else -1), vectors, f["values"])
    else:
        save(path, f["state_names"], [0], vectors, f["values"][None])

for path in pathlib.Path().glob("*.mat"):
    f = scipy.io.loadmat(path)
    lo, hi, shape = f["grid_min"][:, 0], f["grid_max"][:, 0], f["N"][:, 0].astype(int)
    vectors = [np.linspace(lo[i], hi[i], n, endpoint=i + 1 not in f["pdDims"]) for i, n in enumerate(shape)]
    data = f["data"] if f["data"].ndim > len(shape) else f["data"][..., None]
    names = [cell[0] for cell in f["state_names"][:, 0]]
    save(path, names, f["tau"][0] if "tau" in f else [0], vectors, np.moveaxis(data, -1, 0))
