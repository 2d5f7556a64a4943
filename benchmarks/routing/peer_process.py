"""Runs in semantic-router's environment: a job as JSON on stdin, its result on stdout."""

import asyncio
import json
import sys
import time

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from semantic_router import IndexedRouter, Route
from semantic_router.encoders.base import DenseEncoder
from tokenizers import Tokenizer

ONNX_MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH = 32


def encoder_of(encode):
    class Encoder(DenseEncoder):
        def __call__(self, docs):
            return encode(docs)

        async def acall(self, docs):
            return encode(docs)

    return Encoder(name="benchmark")


def onnx_model(threads):
    """In full precision, with texts of like length batched together."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(hf_hub_download(ONNX_MODEL, "onnx/model.onnx"), options)
    tokenizer = Tokenizer.from_file(hf_hub_download(ONNX_MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(128)

    def encode(texts):
        vectors = np.empty((len(texts), 384), np.float32)
        order = np.argsort([len(text) for text in texts])
        for start in range(0, len(texts), BATCH):
            batch = order[start : start + BATCH]
            encodings = tokenizer.encode_batch([texts[index] for index in batch])
            ids = np.array([each.ids for each in encodings])
            mask = np.array([each.attention_mask for each in encodings])
            feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
            vectors[batch] = (session.run(None, feed)[0] * mask[..., None]).sum(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return encode


def build(job, live=None, **options):
    """The examples' vectors always come with the job; the queries' do unless `live` is given."""
    known = dict(zip(job["texts"], np.load(job["vectors"]), strict=True))
    routes = [Route(name=name, utterances=texts) for name, texts in job["routes"].items()]
    source = [lambda texts: [known[text] for text in texts]]
    router = IndexedRouter(encoder_of(lambda texts: source[0](texts)), routes, **options)
    router(job["texts"][0])
    source[0] = live or source[0]
    return router


def choices(job):
    async def choose(router):
        return [await router.acall(query) for query in job["queries"]]

    picked = asyncio.run(choose(build(job, aggregation=job["aggregation"])))
    return [(choice.name, float(choice.confidence or 0)) for choice in picked]


def speed(job):
    router = build(job, onnx_model(job["threads"]))
    router(job["texts"][0])
    start = time.perf_counter()
    router.evaluate(job["batch"], [None] * len(job["batch"]))
    middle = time.perf_counter()
    for query in job["singles"]:
        router(query)
    return {
        "rows_a_second": len(job["batch"]) / (middle - start),
        "query_seconds": (time.perf_counter() - middle) / len(job["singles"]),
    }


if __name__ == "__main__":
    job = json.load(sys.stdin)
    print(json.dumps({"choices": choices, "speed": speed}[job["task"]](job)))
