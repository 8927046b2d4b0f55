"""Constants and stubs that tests share. Importing this does not import torch."""

import re
from pathlib import Path

import craspell_io  # noqa: F401 - makes `modeling_craspell.schema` importable without torch
from modeling_craspell.schema import apply_edits

REPOSITORY = Path(__file__).parents[1]
FIXTURES = REPOSITORY / "tests/fixtures"
PAIRS = [
    ("今天天汽很好，我们去公园散步。", "今天天气很好，我们去公园散步。"),
    ("他在学校里认真学西。", "他在学校里认真学习。"),
    ("我们名天去学校。", "我们明天去学校。"),
    ("她在公元里看书。", "她在公园里看书。"),
    ("这件事我自已做。", "这件事我自己做。"),
    ("今天我们在学校看书。", "今天我们在学校看书。"),
    ("天气很好。", "天气很好。"),
    ("他再家里看书，我在公园散布。", "他在家里看书，我在公园散步。"),
]
LABEL_WORDS = "否是故事文化娱乐体育金融楼市汽车教育科技军事旅行世界股票农业游戏"  # of the classification tasks
CHARACTERS = sorted(set("".join(map("".join, PAIRS)) + "它氣們這書學園abc123「」の" + LABEL_WORDS))
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
JOINED = {"generator_head": "mlm", "second_look": True, "error_model": True}


def stub_pipeline(texts, **_):
    """Corrects only 天汽, so it shows whether the two characters reached the pipeline adjacent to each other."""
    results = []
    for text in texts:
        edit = {"original": "汽", "replacement": "气", "score": 0.9, "kind": "sound"}
        edit["alternatives"] = [{"replacement": "器", "score": 0.05}]
        edits = [{"start": m.start(), "end": m.end(), **edit} for m in re.finditer("(?<=天)汽", text)]
        results.append({"generated_text": apply_edits(text, edits), "edits": edits})
    return results


def run_training(*argv):
    from modeling_craspell.training.arguments import parse_arguments
    from modeling_craspell.training.run import train

    return train(*parse_arguments([str(argument) for argument in argv]))
