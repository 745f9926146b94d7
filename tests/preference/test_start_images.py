import pytest

from vigor_core import VigorError
from vigor_core.preference.start_images import read_start_images


def folder_of(path, **files):
    for name, content in files.items():
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_bytes(content)
    return path


def test_a_tree_gives_captions_or_the_shared_text_and_names_what_it_leaves_out(tmp_path):
    files = {"a.1.PNG": b"a", "a.1.TXT": "\ufeffcafé\r\nat night ".encode(), "more/b.jpg": b"b", "more/b.txt": b" "}
    files |= {"d.jfif": b"d", "d.jfif.txt": b"dusk", "Thumbs.db": b""}
    files |= {"more/copy.jpg": b"b", "c.heic": b"c", "._a.png": b"macOS"}
    prompts, notes = read_start_images(folder_of(tmp_path, **files), "orbit")
    assert [(each.image.name, each.text) for each in prompts] == [
        ("a.1.PNG", "café at night"),
        ("d.jfif", "dusk"),
        ("b.jpg", "orbit"),
    ]
    assert [note.split("'")[1] for note in notes] == ["c.heic", "more/copy.jpg"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.png": b"a"}, r"put its own in 'a\.txt'"),
        ({"a.png": b"a", "a.txt": "orbit".encode("utf-16")}, "not UTF-8"),
        ({"a.mp4": b"a"}, "holds no pictures"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, files, message):
    with pytest.raises(VigorError, match=message):
        read_start_images(folder_of(tmp_path, **files))
