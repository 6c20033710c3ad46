"""Answers each NAME.onnx here for the rows (t, state) of NAME.points, in NAME.answers."""
import json
import pathlib

import numpy as np
import onnxruntime

for path in pathlib.Path().glob("*.onnx"):
    session = onnxruntime.InferenceSession(path)
    inputs = {i.name: i for i in session.get_inputs()}
    dtype = {"tensor(float)": np.float32, "tensor(double)": np.float64}[inputs["state"].type]
    points = np.fromfile(path.with_suffix(".points")).reshape(-1, 1 + inputs["state"].shape[1]).astype(dtype)
    feed = {"t": points[:, 0], "state": points[:, 1:]}
    outputs = session.run(None, {name: feed[name] for name in inputs})
    assert [o.name for o in session.get_outputs()][:3] == ["value", "gradient", "control"]
    assert [o.ndim for o in outputs[:3]] == [1, 2, 2]
    np.column_stack(outputs).astype(np.float64).tofile(path.with_suffix(".answers"))
    names = json.loads(session.get_modelmeta().custom_metadata_map["states"])
    path.with_suffix(".names").write_bytes("|".join(names).encode())
