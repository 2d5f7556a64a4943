"""Tiny models with random weights, checked against the textbook forward pass."""

import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer

from reach_cli.routing.encoders.models import ModelUnavailable, open_local
from reach_cli.routing.encoders.tokens import _COMMON_TEXT, Tokens
from reach_cli.routing.progress import silent

WORDS = ["[UNK]", "[CLS]", "[SEP]", ".", "where", "is", "my", "parcel", "invoice", "password"]
WIDTH, HEADS, LAYERS = 32, 2, 2
PARTS = ("query", "key", "value", "out", "norm1", "up", "down", "norm2")
NAMES = {
    "bert": "encoder attention.self.query attention.self.key attention.self.value "
    "attention.output.dense attention.output.LayerNorm "
    "intermediate.dense output.dense output.LayerNorm",
    "distilbert": "transformer attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    "mpnet": "encoder attention.attn.q attention.attn.k attention.attn.v attention.attn.o "
    "attention.LayerNorm intermediate.dense output.dense output.LayerNorm",
}
NAMES["xlm-roberta"] = NAMES["bert"]


def write_model(folder, family, first_token=False):
    """Gives the function from token ids to the sentence vector."""
    chance = np.random.default_rng(0)
    weights = {}

    def table(name, *shape, scale=1.0):
        return weights.setdefault(name, (chance.normal(size=shape) * scale).astype(np.float32))

    def apply(name, x):
        bias = table(f"{name}.bias", WIDTH, scale=0.1)
        if "norm" not in name.lower():
            return x @ table(f"{name}.weight", WIDTH, WIDTH, scale=0.2).T + bias
        centred = x - x.mean(axis=1, keepdims=True)
        return centred / x.std(axis=1, keepdims=True) * table(f"{name}.weight", WIDTH) + bias

    def forward(ids):
        start = 2 if family in ("mpnet", "xlm-roberta") else 0
        x = table("embeddings.word_embeddings.weight", len(WORDS), WIDTH)[ids]
        x = x + table("embeddings.position_embeddings.weight", 130, WIDTH)[start:][: len(ids)]
        if family in ("bert", "xlm-roberta"):
            x = x + table("embeddings.token_type_embeddings.weight", 2, WIDTH)[0]
        x = apply("embeddings.LayerNorm", x)
        bias = 0
        if family == "mpnet":
            ahead = np.arange(len(ids)) - np.arange(len(ids))[:, None]
            buckets = np.abs(ahead) + 16 * (ahead > 0)
            bias = table("encoder.relative_attention_bias.weight", 32, HEADS, scale=2)[buckets]
            bias = bias.transpose(2, 0, 1)
        stack, *parts = NAMES[family].split()
        for layer in range(LAYERS):
            at = {
                part: f"{stack}.layer.{layer}.{name}"
                for part, name in zip(PARTS, parts, strict=True)
            }
            q, k, v = (
                apply(at[part], x).reshape(len(x), HEADS, -1).swapaxes(0, 1) for part in PARTS[:3]
            )
            attended = softmax(q @ k.mT / np.sqrt(WIDTH / HEADS) + bias, axis=2) @ v
            x = apply(
                at["norm1"], x + apply(at["out"], attended.swapaxes(0, 1).reshape(len(x), -1))
            )
            up = apply(at["up"], x)
            x = apply(at["norm2"], x + apply(at["down"], up * (1 + erf(up / 2**0.5)) / 2))
        pooled = x[0] if first_token else x.mean(axis=0)
        return pooled / np.linalg.norm(pooled)

    forward([1, 2])
    (folder / "1_Pooling").mkdir(parents=True)
    save_file(weights, folder / "model.safetensors")
    config = {"model_type": family, "hidden_act": "gelu"}
    config |= {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: id for id, word in enumerate(WORDS)},
        },
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "1_Pooling/config.json").write_text(
        json.dumps({"pooling_mode_cls_token": first_token})
    )
    return forward


@pytest.mark.parametrize(
    ("family", "first_token"), [*((family, False) for family in NAMES), ("bert", True)]
)
def test_a_folder_gives_the_models_own_vectors(tmp_path, own_cache, family, first_token):
    forward = write_model(tmp_path / "model", family, first_token)
    vectors = open_local("model", tmp_path, silent).encode(["where is my parcel", "invoice"])
    assert vectors[0, 0] @ forward([1, 4, 5, 6, 7, 2]) > 0.995
    assert vectors[1, 0] @ forward([1, 8, 2]) > 0.995


def test_a_projects_folder_is_found_beside_its_settings(write_project, shop, own_cache, reach):
    root = write_project(shop, semantic={"embedding_model": "./model"})
    write_model(root / "model", "bert")
    assert reach("route", "where is my parcel", "-c", root).out.startswith("orders (order.track)")


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("model.safetensors", "version https://git-lfs", "cannot be read"),
        ("config.json", '{"model_type": "t5"}', 'its type is "t5"'),
    ],
)
def test_an_unusable_folder_says_why(tmp_path, own_cache, file, content, reason):
    write_model(tmp_path / "model", "bert")
    path = tmp_path / "model" / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(ModelUnavailable, match=reason):
        open_local("model", tmp_path, silent)


def test_without_a_hub_the_error_names_the_ways_out(write_project, shop, own_cache):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        command = ["route", "hi", "-c", write_project(shop), "--model", "someone/model"]
        done = subprocess.run(
            [sys.executable, "-m", "reach_cli", *command],
            env=os.environ | hub,
            capture_output=True,
            text=True,
            timeout=20,
        )
    assert (done.returncode, done.stdout) == (2, "")
    assert all(way in done.stderr for way in ("--model none", "folder", "HF_ENDPOINT"))
    assert "Traceback" not in done.stderr


def test_the_common_vocabulary_splits_text_as_the_whole_one_does(encoder):
    tokens = encoder._encoder._tokenizer
    whole = Tokenizer.from_file(tokens._compiled / "tokenizer.json").compile()
    for text in ("where's order #a-12?", "我的“订单”,到哪了。😀 龘", "café привет", ""):
        assert tokens.ids(text) == whole.encode(text).ids
    prices = Tokens(tokens._compiled)
    signs = [chr(code) for code in range(0xA0, 0x3020) if _COMMON_TEXT.fullmatch(chr(code))]
    for text in ("¥99 ×2 ❤ 约翰·史密斯 £5 → €6", *(f"a{sign}1 {sign} 单{sign}" for sign in signs)):
        assert prices.ids(text) == whole.encode(text).ids
    assert "_whole" not in vars(prices)
