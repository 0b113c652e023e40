from types import SimpleNamespace

from objlens.api.predictions import replies
from objlens.store.prompts import write_rows


def test_a_pope_split_has_only_its_own_questions_with_their_labels(tmp_path):
    labels = [{"random": [True], "popular": [True]}, {"popular": [False]}, {"random": [False]}]
    rows = [{"question": f"q{n}", "text": "Yes", "labels": each} for n, each in enumerate(labels)]
    write_rows(tmp_path / "replies.json", "replies", rows)
    shards = [SimpleNamespace(path=tmp_path / "replies.json")]
    found = replies(SimpleNamespace(step="pope", arguments={"replies": shards, "split": "popular"}))
    assert found[["question", "label"]].to_numpy().tolist() == [["q0", True], ["q1", False]]
