"""Submits a problem to a server on this machine, watches it train, and asks the model. Needs grpcio-tools.

    hjlearn serve &
    python -m grpc_tools.protoc -I proto --python_out=. --grpc_python_out=. proto/hjlearn/v1/*.proto
    PYTHONPATH=. python examples/python/train_on_server.py
"""
import os
import sys

import grpc
from hjlearn.v1 import job_pb2, jobs_pb2, jobs_pb2_grpc, models_pb2, models_pb2_grpc

PROBLEM = """
gap = state("gap", -10, 150)
speed = state("speed", 0, 40)
dynamics({gap: -speed, speed: control("pedal", -8, 3)})
avoid(gap - 2, horizon = 6)
"""

with grpc.insecure_channel(os.environ.get("HJLEARN_SERVER", "127.0.0.1:50051")) as channel:
    jobs, models = jobs_pb2_grpc.JobsStub(channel), models_pb2_grpc.ModelsStub(channel)

    spec = job_pb2.JobSpec(problem=job_pb2.Problem(source=PROBLEM), steps=1000, width=32)
    job = jobs.CreateJob(jobs_pb2.CreateJobRequest(spec=spec))
    for event in jobs.WatchJob(jobs_pb2.WatchJobRequest(name=job.name)):
        if event.HasField("metrics"):
            print(f"{job.name}: {event.metrics.progress:.0%}", file=sys.stderr)
    job = jobs.GetJob(jobs_pb2.GetJobRequest(name=job.name))
    if job.state != job_pb2.SUCCEEDED:
        sys.exit(f"{job_pb2.JobState.Name(job.state)}: {job.error}")

    reply = models.Evaluate(models_pb2.EvaluateRequest(model=job.name, states=[60, 25]))  # one state after the other
    for warning in reply.warnings:
        print("warning:", warning, file=sys.stderr)
    print(f"value {reply.values[0]:.3g} with the pedal at {reply.controls[0]:g}")
