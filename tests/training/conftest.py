import pytest


@pytest.fixture
def flags(bert_directory, data_dir, tmp_path):
    base = ["--model_name_or_path", str(bert_directory), "--train_file", str(data_dir / "pairs.tsv.xz")]
    return [*base, "--output_dir", str(tmp_path / "out"), "--use_cpu", "true"]
