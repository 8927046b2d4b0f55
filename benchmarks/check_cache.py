"""Times `craspell check` on a repository of Markdown files: with an empty cache, unchanged, and after one edit.

python -m benchmarks.check_cache [--file-count 1000] [--sentence-count 5]
"""

import argparse
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from craspell.proofreading.cache import CACHE_DIRECTORY_VARIABLE

_SENTENCES = (
    "今天天汽很好，我们去公园散步。",
    "请先安装依赖，再运行 `make test`。",
    "配置文件保存在项目的**根目录**中。",
    "如果请求失败，客户端会在三秒后重试。",
    "详细说明见[用户手册](manual.md)。",
    "这个参数的默认值是一百。",
    "修改之后需要重新启动服务。",
    "日志按日期分别存放，保留三十天。",
)
_FILES_PER_DIRECTORY = 20
_REPEAT_COUNT = 5


def create_repository(directory: Path, file_count: int, sentence_count: int) -> list[Path]:
    generator = random.Random(0)
    paths = [directory / f"chapter{index // _FILES_PER_DIRECTORY}/{index}.md" for index in range(file_count)]
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join([f"# 第 {index} 节", *generator.choices(_SENTENCES, k=sentence_count)]), "utf-8")
    (directory / ".gitignore").write_text("".join(f"*.tmp{index}\nbuild{index}/\n" for index in range(50)))
    return paths


def time_check(directory: Path, cache_directory: Path) -> tuple[float, bytes]:
    """Return the wall-clock seconds of the whole process, and its report."""
    command = [sys.executable, "-m", "craspell", "check", str(directory)]
    environment = os.environ | {CACHE_DIRECTORY_VARIABLE: str(cache_directory)}
    start = time.perf_counter()
    process = subprocess.run(command, env=environment, capture_output=True)
    seconds = time.perf_counter() - start
    if process.returncode not in (0, 1):
        raise SystemExit(process.stderr.decode())
    return seconds, process.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file-count", type=int, default=1000)
    parser.add_argument("--sentence-count", type=int, default=5, help="per file")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        repository, cache_directory = Path(name, "repository"), Path(name, "cache")
        paths = create_repository(repository, arguments.file_count, arguments.sentence_count)
        seconds, expected_report = time_check(repository, cache_directory)
        print(f"{len(paths):,} files, {expected_report.count(b' -> '):,} findings")
        print(f"empty cache     {seconds:7.2f} s")

        runs = [time_check(repository, cache_directory) for _ in range(_REPEAT_COUNT)]
        if any(report != expected_report for _, report in runs):
            raise SystemExit("the cached report differs from the first report")
        print(f"unchanged       {median(seconds for seconds, _ in runs):7.2f} s (median of {_REPEAT_COUNT})")

        paths[0].write_text(_SENTENCES[0], "utf-8")
        print(f"one file edited {time_check(repository, cache_directory)[0]:7.2f} s")


if __name__ == "__main__":
    main()
