import pytest

from klondike_training.runs.rows import RowWriter, read_rows

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("torn", [b"", b"{", b'{"n": 2}', b'{"n": "' + b"x" * 9000, b"\0" * 5000])
@pytest.mark.parametrize("whole", [0, 2])
def test_a_torn_last_line_is_skipped_and_then_replaced(tmp_path, torn, whole):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(b'{"n": 1}\n' * whole + torn)
    earlier = [(line + 1, {"n": 1}) for line in range(whole)]
    assert list(read_rows(path)) == earlier
    with RowWriter(path) as writer:
        writer.append([{"n": 3}])
        assert list(read_rows(path)) == [*earlier, (whole + 1, {"n": 3})]  # before it is closed


@pytest.mark.parametrize("blank", [b"\n", b"\r\n", b" \t\n"])
def test_blank_lines_are_harmless_and_still_counted(tmp_path, blank):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(b'{"n": 1}\n' + blank + b" ")
    assert list(read_rows(path)) == [(1, {"n": 1})]
    with RowWriter(path) as writer:
        writer.append([{"n": 2}])
    assert list(read_rows(path)) == [(1, {"n": 1}), (3, {"n": 2})]


@pytest.mark.parametrize("line", [b'{"n": \n', b"[1]\n", b"\xff\n", b"plain text"])
def test_other_damage_is_an_error_with_its_line(tmp_path, line):
    path = tmp_path / "rows.jsonl"
    path.write_bytes(b'{"n": 1}\n' + line)
    with pytest.raises(ValueError, match="line 2: not a row"):
        list(read_rows(path))
