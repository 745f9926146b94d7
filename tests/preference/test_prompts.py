import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import VigorError
from vigor_core.preference.compose import compose_prompts
from vigor_core.preference.prompts import read_prompts
from vigor_core.store.entries import Prompt

TEXTS = ["A café, seen from above", 'The "old" mill; dusk', "=SUM(1) <b>🎬"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.txt",
            '\ufeff# Rooms\r\n\r\nA cafe\u0301,  seen from above \r\nThe "old" mill; dusk' + "\r\n=SUM(1) <b>🎬" * 2,
        ),
        ("a.csv", 'id,prompt\n1,"A café, seen from above"\n,\n2,"The ""old"" mill; dusk"\n3,=SUM(1) <b>🎬,,\n'),
        (
            "a.CSV",
            'sep=;\nMy shots;\n Caption ;id\n"A café,\nseen from above";1\n"The ""old"" mill; dusk";2\n=SUM(1) <b>🎬',
        ),
        ("a.csv", 'prompt\nA café, seen from above\nThe "old" mill; dusk\nprompt\n=SUM(1) <b>🎬'),
        ("a.csv", 'Prompts,\n,\nid,prompt\n1,"A café, seen from above"\ntext,The "old" mill; dusk\n3,=SUM(1) <b>🎬'),
        ("a.jsonl", "\n\n".join(map(json.dumps, [{"Prompt": TEXTS[0], "image": None}, TEXTS[1], {"text": TEXTS[2]}]))),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert [prompt.text for prompt in read_prompts(tmp_path / name)] == TEXTS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "café".encode("cp1252"), "not UTF-8"),
        ("a.txt", "a room".encode("utf-16-le"), "not UTF-8"),
        ("a.txt", b"\n \n", "0 prompts"),
        ("a.csv", b"a room,1\n", "no column named 'prompt'"),
        ("a.csv", b"id,prompt\n1,a room, at dusk\n", "Line 2 has more cells"),
        ("a.csv", b'id,prompt\n1,"a room\n2,a hall\n', "not valid CSV"),
        ("a.csv", b"prompt,image\na room,gone.png\n", "Line 2 names the image 'gone.png'"),
        ("a.jsonl", b'{"prompt": "a"}\n{"prompt": 3}', "Line 2 needs text"),
        ("a.xlsx", b"PK", r"\.txt, \.csv and \.jsonl"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(VigorError, match=message):
        read_prompts(tmp_path / name)


def test_a_start_image_is_part_of_its_prompt(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        (tmp_path / "in" / f"{name}.png").write_text(name)
    (tmp_path / "a.csv").write_text("prompt,start_image\nroom,in\\a.png\nroom,in/b.png\nroom,\n")
    prompts = read_prompts(tmp_path / "a.csv")
    assert [prompt.image for prompt in prompts] == [tmp_path / "in/a.png", tmp_path / "in/b.png", None]
    assert len({prompt.id for prompt in prompts}) == 3


@given(st.lists(st.text('ab ,;"\n\té', min_size=1).filter(str.strip), min_size=1), st.sampled_from(",;\t"))
def test_any_text_survives_a_spreadsheet(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "round trip.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "prompt"), *enumerate(texts)])
    assert read_prompts(path) == tuple(dict.fromkeys(map(Prompt, texts)))


def test_a_composed_suite_is_distinct_and_grows_at_its_end():
    everything = compose_prompts(1920)
    assert len(set(everything)) == 1920
    assert compose_prompts(10) == everything[:10] != compose_prompts(10, seed=1)
    assert all("Nothing in the scene moves" in prompt.text for prompt in compose_prompts(30, content="static"))
    own = compose_prompts(1, scenes=["a barn."], shots=["Close-up"], moves=["rises"])
    assert own[0].text == "Close-up of a barn. The camera rises."
    with pytest.raises(VigorError, match="at most 960"):
        compose_prompts(961, setting="indoor")


@pytest.mark.parametrize(
    ("header", "typed", "read"),
    [
        ("Prompts", "text, floating in the air", "text, floating in the air"),
        ("prompt", '"Signs, text, night"', "Signs, text, night"),
    ],
)
def test_a_prompt_that_reads_like_a_header_is_a_prompt(tmp_path, header, typed, read):
    (path := tmp_path / "prompts.csv").write_text(f"{header}\nA hall\n{typed}\nA car\n")
    assert [prompt.text for prompt in read_prompts(path)] == ["A hall", read, "A car"]
