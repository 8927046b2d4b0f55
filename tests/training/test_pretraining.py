import pickle
import random
from collections import Counter
from itertools import islice

import pytest

from craspell_io.text_files import InputError
from modeling_craspell.training import PairCollator
from modeling_craspell.training.data.confusion_sets import ConfusionSets
from modeling_craspell.training.data.pretraining import Corrupter, build_pretraining_dataset

SETS = ConfusionSets({"天": ["同"]}, {"天": ["近"]}, {"天": ["形"]})


@pytest.mark.parametrize(
    ("scheme", "count", "probabilities"),
    [("relm", 1, [0.4, 0.3, 0.2, 0.1, 0]), ("cbert", 3, [0.3, 0.3, 0.15, 0.1, 0.15])],
)
def test_corruption_has_the_published_probabilities(scheme, count, probabilities):
    corrupt, rng, counts = Corrupter(scheme, SETS, "任"), random.Random(0), Counter()
    for _ in range(3000):
        row = corrupt("ab" + "天" * 20, rng)
        changed = [i for i, character in enumerate(row["source"]) if character != row["target"][i]]
        sampled = row.get("labeled_positions", changed)
        assert len(sampled) == count and set(changed) <= set(sampled) and min(sampled) >= 2
        counts.update(row["source"][i] for i in sampled)
    assert [counts[c] / counts.total() for c in "同近形任天"] == pytest.approx(probabilities, abs=0.025)


def test_only_labeled_positions_get_labels(tokenizer):
    labels = PairCollator(tokenizer)([{"source": "今天天汽", "target": "今天天气", "labeled_positions": [0, 3]}])[
        "labels"
    ]
    assert (labels[0] != -100).nonzero()[:, 0].tolist() == [1, 4]


def test_stream_is_reproducible_and_infinite_and_splits_long_lines(tmp_path):
    (tmp_path / "a.txt").write_bytes(("天天。" * 10 + "\n\nabc\n").encode())
    stream = build_pretraining_dataset([tmp_path / "a.txt"], Corrupter("relm", SETS, "任"), 12, seed=0)
    rows = list(islice(stream, 50))
    assert rows == list(islice(pickle.loads(pickle.dumps(stream)), 50))  # a data loader worker gets a pickled copy
    assert max(len(row["source"]) for row in rows) <= 12 < len({row["source"] for row in rows})

    (tmp_path / "a.txt").write_bytes(b"abc")
    with pytest.raises(InputError, match="no Chinese"):
        next(iter(stream))


def test_stream_shuffles_and_draws_equally_from_sources_of_any_size(tmp_path):
    (tmp_path / "small.txt").write_bytes("天气\n".encode())
    (tmp_path / "large.txt").write_bytes("".join(f"学校{index}\n" for index in range(6000)).encode())
    stream = build_pretraining_dataset(sorted(tmp_path.iterdir()), Corrupter("cbert", SETS, "任"), 12, seed=0)
    rows = list(islice(stream, 1000))
    indices = [int(row["target"][2:]) for row in rows if row["target"] != "天气"]
    assert len(indices) == pytest.approx(500, abs=60)
    assert indices != sorted(indices) and max(indices) > 4000
    assert {tuple(row["labeled_positions"]) for row in rows} == {(0,), (1,)}


def test_confusion_sets_from_files_and_from_the_error_model(tmp_path, error_table):
    paths = [tmp_path / name for name in "abc"]
    for path, text in zip(paths, ("气\t汽 器 气\n", "学:雪\n", "己,已,巳\n"), strict=True):
        path.write_bytes(text.encode())
    assert ConfusionSets.from_files(paths, "气汽学雪己已") == ({"气": ["汽"]}, {"学": ["雪"]}, {"己": ["已"]})
    fitted = ConfusionSets.from_table(error_table)
    assert "汽" in fitted.same_sound["气"] and "已" in fitted.shape["己"]
