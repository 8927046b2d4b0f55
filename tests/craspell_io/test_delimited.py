import csv
import io

from hypothesis import given, seed
from hypothesis import strategies as st

from craspell_io.delimited import split_rows


@seed(0)
@given(st.lists(st.lists(st.text('天 ",;\r\n'), min_size=1, max_size=4), max_size=4), st.sampled_from(",;\t|"))
def test_values_match_those_of_the_csv_module(rows, delimiter):
    buffer = io.StringIO(newline="")
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    text = buffer.getvalue()
    assert [row.get_values(text) for row in split_rows(text, delimiter)] == rows


def test_rows_have_line_numbers_and_offsets():
    text = 'a,"b\r\nc"\n\nd，e,'
    rows = list(split_rows(text, ",，"))
    assert [row.line_number for row in rows] == [1, 3, 4]
    assert [[text[start:end] for start, end, _ in row.cells] for row in rows] == [["a", "b\r\nc"], [""], ["d", "e", ""]]


def test_unclosed_quote_does_not_merge_rows():
    text = ' "a,b\n"c",d\n'
    rows = list(split_rows(text, ","))
    assert [[cell.has_unclosed_quote(text) for cell in row.cells] for row in rows] == [[True, False], [False, False]]
