"""Splits text into a model's tokens.

A multilingual vocabulary takes longer to load than all the rest of a command. English and Chinese
need a third of it, so that third is kept apart, and the whole is loaded only for other text.
"""

import re
import shutil
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson
from tokenizers import CompiledTokenizer, Tokenizer

TOKENIZER = "tokenizer.json"
_COMMON_TOKENIZER, _COMMON_IDS = "common.json", "common.npy"
_LATIN = " -@\\[-~¡-§©«®°±·»¿×÷"
_SIGNS = "\u2010-\u2027\u20a9-\u20bf\u2190-\u21ff\u2500-\u27bf\u2b00-\u2b55\u3001-\u301f"
_COMMON_TEXT = re.compile(f"[{_LATIN}{_SIGNS}\u4e00-\u9fff\U0001f300-\U0001faff]*")
# Wider, since the tokenizer may rewrite a character before it looks it up.
_COMMON_PIECE = re.compile(f"[{_LATIN}\u2000-\U0010ffff]*")
# The tokenizer's own settings name the special tokens by id, so those must keep theirs.
_SPECIAL_IDS = 4


def write_tokenizers(source: Path, compiled: Path) -> None:
    shutil.copyfile(source / TOKENIZER, compiled / TOKENIZER)
    settings = orjson.loads((source / TOKENIZER).read_bytes())
    model = settings["model"]
    if model.get("type") != "Unigram":
        return
    if [piece for piece, _ in model["vocab"][:_SPECIAL_IDS]] != ["<s>", "<pad>", "</s>", "<unk>"]:
        return
    ids = [id for id, (piece, _) in enumerate(model["vocab"]) if _COMMON_PIECE.fullmatch(piece)]
    model["vocab"] = [model["vocab"][id] for id in ids]
    settings["added_tokens"] = [
        each for each in settings["added_tokens"] if each["id"] < _SPECIAL_IDS
    ]
    (compiled / _COMMON_TOKENIZER).write_bytes(orjson.dumps(settings))
    np.save(compiled / _COMMON_IDS, np.array(ids, np.int32))


class Tokens:
    def __init__(self, compiled: Path) -> None:
        self._compiled = compiled
        if (compiled / _COMMON_TOKENIZER).exists():
            self._common: CompiledTokenizer | None = _load(compiled / _COMMON_TOKENIZER)
            self._common_ids = np.load(compiled / _COMMON_IDS)
        else:
            self._common, self._whole = None, _load(compiled / TOKENIZER)

    def ids(self, text: str) -> list[int]:
        """With the model's opening and closing markers."""
        if self._common is None or not _COMMON_TEXT.fullmatch(text):
            return self._whole.encode(text, encode_special_tokens=True).ids
        common = self._common.encode(text, encode_special_tokens=True).ids
        ids: list[int] = self._common_ids[common].tolist()
        return ids

    @cached_property
    def _whole(self) -> CompiledTokenizer:
        return _load(self._compiled / TOKENIZER)


def _load(path: Path) -> CompiledTokenizer:
    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()
