import pytest

from draftpick import InvalidValue
from draftpick.files import read_agent_names


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("---\nname: coder\n---\nname: body", "coder"),
        ("\ufeff---\r\nmodel: x\r\nName: 'José: II' # note\r\n--- \r\n", "José: II"),
        ("---\nname: 007\n---", "007"),
        ("---\nname: no\n---", "no"),
        ("---\nname: >\n  Test\n  Engineer\ntools: x\n---", "Test Engineer"),
        ("---\ndescription: Use when: asked\nmeta:\n  name: inner\nname: outer\n---", "outer"),
    ],
)
def test_the_name_in_the_front_matter(tmp_path, text, name):
    (tmp_path / "a.md").write_bytes(text.encode())
    assert read_agent_names(tmp_path) == [name]


def test_a_folder_gives_each_name_once_in_order(tmp_path):
    (tmp_path / "more").mkdir()
    for path, name in {"b.MD": "b", "a.md": "a", "more/c.md": "c", "more/a.md": "a", "d.txt": "d"}.items():
        (tmp_path / path).write_text(f"---\nname: {name}\n---\n")
    (tmp_path / "README.md").write_text("---\ntitle: Agents\n---\nname: nobody")
    (tmp_path / "._a.md").write_bytes(b"\0\5\xff")
    assert read_agent_names(tmp_path) == ["a", "b", "c"]


@pytest.mark.parametrize("entry", ["name:", "name: [a, b]", "name: 'open", "name:tight"])
def test_a_bad_name_is_named_by_its_line(tmp_path, entry):
    (tmp_path / "a.md").write_text(f"---\nmodel: x\n{entry}\n---\n")
    with pytest.raises(InvalidValue, match=r"a\.md, line 3: name"):
        read_agent_names(tmp_path)


def test_a_folder_with_no_definition_is_an_error(tmp_path):
    with pytest.raises(InvalidValue, match="no Markdown file"):
        read_agent_names(tmp_path)
    with pytest.raises(FileNotFoundError):
        read_agent_names(tmp_path / "missing")
