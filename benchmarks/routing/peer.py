"""Gives semantic-router a job, with the vectors of the encoder that reach uses."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.datasets import Row, registry_of
from benchmarks.environments import peer_python
from reach_cli.routing.build import open_encoder
from reach_cli.routing.encoders.stored import encode_examples
from reach_cli.routing.progress import silent
from reach_cli.routing.texts import for_model

REQUIREMENTS = ("semantic-router==1.1.1", "onnxruntime", "tokenizers<1", "huggingface-hub")


def python() -> Path:
    return peer_python("semantic-router", *REQUIREMENTS)


def ask(task: str, train: list[Row], model: str, *, blas_threads: int = 1, **job):
    routes: dict[str, list[str]] = {}
    for row in train:
        if row["expected_agent"] != "none":
            routes.setdefault(row["expected_capability"], []).append(row["query"])
    texts = [row["query"] for row in train] + job.get("queries", [])
    encoder = open_encoder(registry_of([], model))
    vectors = encode_examples(encoder, [for_model(text) for text in texts], silent)[:, 0]
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/vectors.npy", vectors.astype(np.float32))
        job |= {"task": task, "routes": routes, "texts": texts, "vectors": f"{folder}/vectors.npy"}
        done = subprocess.run(
            [python(), "-I", Path(__file__).with_name("peer_process.py")],
            input=json.dumps(job),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            env={**os.environ, "OPENBLAS_NUM_THREADS": str(blas_threads)},
        )
    return json.loads(done.stdout)
