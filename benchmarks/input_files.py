"""Times the readers of word lists and pair files at two sizes. Run `python -m benchmarks.input_files`."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from craspell.word_lists import read_confusions, read_terms
from craspell_io.pairs import read_pairs

_SOURCE, _TARGET = "今天天汽很好，我们去公园散步。", "今天天气很好，我们去公园散步。"
_CASES = {  # each reader, with a line in which % stands for the row number
    "terms": (read_terms, "张三丰% 10 nr"),
    "confusions": (read_confusions, "因该%,应该%,3"),
    "TSV pairs": (read_pairs, f"%{_SOURCE}\t%{_TARGET}"),
    "JSON pairs": (read_pairs, f'{{"source": "%{_SOURCE}", "target": "%{_TARGET}"}}'),
    "SIGHAN pairs": (read_pairs, f"<DOC><P>%{_TARGET}</P><MISTAKE wrong_position=0></MISTAKE></DOC>"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000, help="the smaller size; the larger is ten times this")
    row_count = parser.parse_args().rows
    print(f"| Reader | {row_count:,} rows | {10 * row_count:,} rows |\n|---|--:|--:|")
    with TemporaryDirectory() as directory:
        path = Path(directory, "input.txt")
        for name, (read_file, line) in _CASES.items():
            durations = []
            for count in (row_count, 10 * row_count):
                path.write_text("\n".join(line.replace("%", str(index)) for index in range(count)), encoding="utf-8")
                start = time.process_time()
                read_file(path)
                durations.append(time.process_time() - start)
            print(f"| {name} | {durations[0]:.2f} s | {durations[1]:.2f} s |")


if __name__ == "__main__":
    main()
