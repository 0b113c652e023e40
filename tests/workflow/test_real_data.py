"""The `quick` study on real slices, with nothing set but their paths and a smaller size."""

import pandas as pd
import pytest
from workflow.folder import Folder

pytestmark = pytest.mark.workflow


def test_voc_gives_a_corloc_table_and_vqa_v2_gives_table13(tmp_path, real_data):
    study = Folder(tmp_path)
    study.set("datasets.voc12.path", str(real_data / "voc"))
    study.set("datasets.vqa_v2.path", str(real_data / "vqa_v2"))
    study.set("studies.quick.discovery.methods", [])
    study.set("studies.quick.vqa.steps", 20)
    study.run("snakemake", "results/quick/object_dino/corloc.csv", "results/quick/table13.csv")

    corloc = pd.read_csv(tmp_path / "results/quick/object_dino/corloc.csv").set_index("method")
    assert corloc.loc["whole-image", ["images", "corloc"]].tolist() == [365, 27.9]  # 102 of them
    table = pd.read_csv(tmp_path / "results/quick/table13.csv")
    assert table.columns.tolist() == ["Model", "Overall", "Number", "Yes/No", "Still at baseline"]
    assert table["Model"].tolist() == ["DINOv2"]
    assert "(14 on vqa_v2)" in study.read("results/quick/table13.md")
