"""A benchmark replaces its own block of the manual, and nothing else."""

import pandas as pd
import pytest

from benchmarks.tables import format_command, format_table, write_table

OTHER_BLOCK = "<!-- table: scale_large -->\nother\n<!-- /table -->\n"


def test_rerun_replaces_only_the_named_block(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"Before.\n<!-- table: scale -->\n<!-- /table -->\nAfter.\n{OTHER_BLOCK}", encoding="utf-8")
    for seconds in (7.0, 2.5):
        rows = [{"Sample": "a", "Seconds": seconds}]
        assert write_table("scale", rows, r"CPU time \1.", command="python -m b", docs_directory=tmp_path) == page
    text = page.read_text(encoding="utf-8")
    table = "| Sample | Seconds |\n|---|--:|\n| a | 2.50 |"
    assert text.startswith(f"Before.\n<!-- table: scale -->\n\n{table}\n\nCPU time \\1.\nFrom `python -m b` (version ")
    assert text.endswith(f"<!-- /table -->\nAfter.\n{OTHER_BLOCK}")
    assert "7.00" not in text


@pytest.mark.parametrize(
    "content", [OTHER_BLOCK, f"<!-- table: scale -->\n{OTHER_BLOCK}", "<!-- table: scale -->\n<!-- /table -->\n" * 2]
)
def test_missing_unclosed_or_repeated_block_is_refused_after_printing(content, tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text(content, encoding="utf-8")
    with pytest.raises(LookupError, match="table: scale"):
        write_table("scale", [{"Seconds": 2.5}], "CPU time.", docs_directory=tmp_path)
    assert "| 2.50 |" in capsys.readouterr().out
    assert page.read_text(encoding="utf-8") == content


def test_cells_are_formatted_by_type():
    frame = pd.DataFrame({"Name": ["a|b", "c", "d"], "Count": [12345, 2, 0], "Ratio": [1234.56, 0.012345, None]})
    assert format_table(frame).splitlines()[1:] == [
        "|---|--:|--:|",
        r"| a\|b | 12,345 | 1,235 |",
        "| c | 2 | 0.0123 |",
        "| d | 0 |  |",
    ]


def test_command_has_no_directories():
    arguments = ["-m", "benchmarks.scale", "/home/a/Thomas/", "--peer=/opt/py-cfg", "--draws", "5", "--quick"]
    assert format_command(arguments) == "python -m benchmarks.scale Thomas --peer=py-cfg --draws 5 --quick"
