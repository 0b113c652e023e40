import pytest

from objlens.engine import code

FILES = {
    "step.py": '"""A step."""\nfrom objlens import tool\nimport objlens.config.errors\nSCALE = 2\n',
    "tool.py": "def f(x):\n    from objlens.deep import g\n    return g(x) + 1\n",
    "deep.py": "def g(x):\n    return x\n",
    "deep.yaml": "words: [a, b]\n",
    "errors.py": "MESSAGE = 'no'\n",
    "unused.py": "VALUE = 1\n",
}


@pytest.fixture
def hashes(tmp_path, monkeypatch):
    monkeypatch.setattr(code, "SOURCE_ROOT", tmp_path)
    (tmp_path / "objlens").mkdir()

    def hashes(files):
        for name, text in files.items():
            (tmp_path / "objlens" / name).write_text(text)
        found = code.code_hashes.__wrapped__("objlens.step")
        code._read.cache_clear()
        return found

    return hashes


@pytest.mark.parametrize(
    ("name", "old", "new", "counts"),
    [
        ("step.py", "A step.", "Another docstring.", False),
        ("step.py", "SCALE = 2", "# why\nSCALE = (\n    2\n)  # because", False),
        ("deep.py", "    return", '    """Same."""\n    return', False),
        ("deep.yaml", "words", "# a comment\n\nwords", False),
        ("errors.py", "no", "never", False),
        ("unused.py", "1", "2", False),
        ("step.py", "2", "3", True),
        ("step.py", "2", "2.0", True),
        ("tool.py", "+ 1", "- 1", True),
        ("deep.py", "return x", "return None", True),
        ("deep.yaml", "b]", "c]", True),
    ],
)
def test_only_code_that_the_step_runs_counts(hashes, name, old, new, counts):
    assert (hashes(FILES) != hashes({**FILES, name: FILES[name].replace(old, new)})) == counts
