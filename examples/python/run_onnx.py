"""Asks an exported model about one state. Needs numpy and onnxruntime.

    hjlearn export air3d.safetensors -o air3d.onnx
    python run_onnx.py air3d.onnx 0.9 0.1 3.14
"""
import json
import sys

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
about = session.get_modelmeta().custom_metadata_map
dtype = np.float64 if session.get_inputs()[0].type == "tensor(double)" else np.float32

inputs = {"state": np.array([sys.argv[2:]], dtype)}  # a row for each state
if about["kind"] != "minimize":
    inputs["t"] = np.array([about["horizon"]], dtype)  # the time-to-go
value, gradient, control, in_domain = session.run(["value", "gradient", "control", "in_domain"], inputs)

if not in_domain[0]:
    sys.exit("The model does not cover that state.")
print(f"value {value[0]:.6g}")
print("gradient", dict(zip(json.loads(about["states"]), gradient[0].tolist())))
print("control", dict(zip(json.loads(about["controls"]), control[0].tolist())))
