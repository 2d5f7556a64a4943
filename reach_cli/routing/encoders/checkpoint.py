"""Reads a sentence-transformers folder, under BERT's names whichever relative it holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from safetensors import SafetensorError
from safetensors.numpy import load_file

from reach_cli.routing.arrays import Floats

_PADDED_POSITIONS = {"bert": 0, "distilbert": 0, "roberta": 2, "xlm-roberta": 2, "mpnet": 2}
_BERT_NAMES = {
    "transformer.layer": "encoder.layer",
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
    "attention.attn.q.": "attention.self.query.",
    "attention.attn.k.": "attention.self.key.",
    "attention.attn.v.": "attention.self.value.",
    "attention.attn.o.": "attention.output.dense.",
    "attention.LayerNorm": "attention.output.LayerNorm",
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
}


@dataclass(frozen=True)
class Checkpoint:
    weights: dict[str, Floats]
    layers: int
    heads: int
    epsilon: float
    positions: Floats
    """What is added to the word's vector at each position."""
    pools_first_token: bool


def read_checkpoint(folder: Path) -> Checkpoint:
    """Raises ValueError, saying what about the folder cannot be used."""
    config = orjson.loads((folder / "config.json").read_bytes())
    family = config.get("model_type")
    if family not in _PADDED_POSITIONS:
        raise ValueError(f'its type is "{family}", not one of {", ".join(_PADDED_POSITIONS)}')
    if config.get("hidden_act", config.get("activation")) != "gelu":
        raise ValueError("its activation is not gelu")
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise ValueError("its position embeddings are not absolute")
    try:
        stored = load_file(folder / "model.safetensors")
    except (SafetensorError, TypeError) as error:
        raise ValueError(f"model.safetensors cannot be read ({error})") from None
    weights: dict[str, Floats] = {
        _bert_name(name, family): value.astype(np.float32, copy=False)
        for name, value in stored.items()
    }
    positions = weights["embeddings.position_embeddings.weight"][_PADDED_POSITIONS[family] :]
    if (types := weights.get("embeddings.token_type_embeddings.weight")) is not None:
        positions = positions + types[0]
    return Checkpoint(
        weights,
        layers=config.get("num_hidden_layers") or config["n_layers"],
        heads=config.get("num_attention_heads") or config["n_heads"],
        epsilon=config.get("layer_norm_eps", 1e-12),
        positions=positions,
        pools_first_token=bool(_pooling(folder).get("pooling_mode_cls_token")),
    )


def _bert_name(name: str, family: str) -> str:
    name = name.removeprefix(f"{family.removeprefix('xlm-')}.")
    for theirs, ours in _BERT_NAMES.items():
        name = name.replace(theirs, ours)
    return name


def _pooling(folder: Path) -> Any:
    path = folder / "1_Pooling" / "config.json"
    return orjson.loads(path.read_bytes()) if path.exists() else {}
