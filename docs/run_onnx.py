"""Corrects short lines of simplified Chinese with an ONNX export: python run_onnx.py DIRECTORY TEXT..."""

import json
import sys
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

directory, texts = Path(sys.argv[1]), sys.argv[2:]
threshold = json.loads((directory / "config.json").read_bytes())["threshold"] or 0.5
session, tokenizer = InferenceSession(directory / "model.onnx"), Tokenizer.from_file(str(directory / "tokenizer.json"))
tokenizer.enable_padding()
tokenizer.encode_special_tokens = True  # a literal [MASK] is six characters

rows = tokenizer.encode_batch(texts)
inputs = {"input_ids": [row.ids for row in rows], "attention_mask": [row.attention_mask for row in rows]}
replacement_ids, scores = session.run(None, {name: np.array(values, np.int64) for name, values in inputs.items()})
for text, row_ids, row_scores in zip(texts, replacement_ids, scores, strict=True):
    columns = zip(text, row_ids[1:], row_scores[1:], strict=False)  # [CLS] comes first
    print("".join(tokenizer.id_to_token(new) if score > threshold else old for old, new, score in columns))
