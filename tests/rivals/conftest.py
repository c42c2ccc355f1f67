import pytest

HEADER = """@UTF8
@Begin
@Languages:\teng
@Participants:\tCHI Target_Child, MOT Mother
@ID:\teng|test|CHI|2;00.{day}||||Target_Child|||
@ID:\teng|test|MOT|||||Mother|||
"""
SESSIONS = {
    "01": ["MOT red bus", "CHI red bus", "CHI big dog", "MOT big dog"],
    "08": ["MOT hot tea", "CHI hot tea", "MOT wet sock", "CHI wet sock", "CHI big dog"],
}


@pytest.fixture
def transcripts(tmp_path):
    directory = tmp_path / "Ada"
    directory.mkdir()
    for day, turns in SESSIONS.items():
        lines = "".join(f"*{turn[:3]}:\t{turn[4:]} .\n" for turn in turns)
        (directory / f"0200{day}.cha").write_text(f"{HEADER.format(day=day)}{lines}@End\n")
    return directory
