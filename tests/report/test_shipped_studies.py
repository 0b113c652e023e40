"""The demo and `smoke` as their readers get them: the tables in an article, and the demo's page.

The demo runs with tiny models and few scenes. The smoke study's scores are made up.
"""

import json
import re
from contextlib import chdir
from unittest.mock import patch

import numpy as np
import pytest
from report import article, browser, synthetic
from report.labels import illegible
from representations.studies import made, planned
from store.study import write_text_model

from objlens.engine.artifact import lineage
from objlens.engine.published import ITEMS
from objlens.engine.terminal.summary import report_lines
from objlens.metrics.paired import PerImage, Tally
from objlens.report.judging import Run
from objlens.report.steps import draw
from objlens.store.scores import Score, write_scores
from objlens.tasks.scorecard import judge

pytestmark = [browser.needs("chromium", "pdflatex", "pdftotext"), pytest.mark.workflow]

VIT = {"source": "timm:test_vit", "weights": "random"}
SMALL = {
    **dict.fromkeys(("backbones.dinov2-small", "backbones.dinov2-reg-small"), VIT),
    "text_models.t5-small": {"source": "data/t5", "weights": "random"},
    "methods.objlens-2.size": 64,
    "methods.object-dino.size": 64,
    **{
        f"studies.demo.{key}": value
        for key, value in {
            "backbones.resnet18": {"source": "timm:test_resnet", "weights": "random"},
            "models.DINOv2.image_size": 48,
            "datasets.sprites": {"train": 8, "val": 2, "test": 20, "max_objects": 3},
            "datasets.camouflage.test": 20,
            "scorecard.image_size": 64,
            "questions.per_image": 4,
            "vqa.steps": 3,
            "vqa.seeds": [0, 1],
            "vqa.overrides": [{"where": {"model": "question-only"}, "steps": 2}],
        }.items()
    },
}
SCORED = ("accuracy", "probe", "segmentation", "parameters")


@pytest.fixture(scope="module")
def plots():
    with patch.object(draw, "write_plot", wraps=draw.write_plot) as writing:
        yield writing.call_args_list


@pytest.fixture(scope="module")
def demo(tmp_path_factory, plots):
    with chdir(folder := tmp_path_factory.mktemp("demo")):
        write_text_model(folder / "data/t5")
        page = planned(SMALL).target("results/demo/report.html")
        made(page)
        yield page


@pytest.fixture(scope="module")
def page(demo):
    with browser.chromium() as context:
        page = context.new_page()
        page.goto((demo.path / "item.html").resolve().as_uri())
        yield page


def test_the_demos_tables_fit_an_article(demo, tmp_path):
    files = {each.name: each.path / "item.tex" for each in demo.arguments["drawings"]}
    files = {name: file for name, file in files.items() if file.exists()}
    assert len(files) >= 5 and article.misfits(files.values(), tmp_path) == []
    article.misfits([files["scorecard_paper"]], tmp_path)
    assert len(article.pages(tmp_path)) == 1


def test_no_label_in_the_demos_figures_is_cut_off_or_lies_on_another(demo, plots):
    assert len(plots) >= 7
    assert [each for call in plots for each in illegible(call.args[1].figure)] == []


def test_the_caption_gives_each_column_its_own_images_and_size(demo):
    [table] = (each for each in demo.arguments["drawings"] if each.name == "scorecard_paper")
    caption = " ".join(json.loads((table.path / "item.json").read_text())["notes"])
    assert "20 generated scenes of camouflage, 24 generated scenes of one_sprite and 20" in caption
    assert "For binding and masks on camouflage, at most 40 images are scored." in caption
    assert "for binding and masks on camouflage: 64 pixels" in caption
    assert "For VQA, the input is 48 pixels." in caption


def test_the_summary_has_every_score_and_each_model_one_name(page):
    summary = " ".join(page.locator("#findings + .summary p").all_text_contents())
    for title in page.locator(".sentence b").all_text_contents():
        assert title.partition(",")[0] in summary
    assert "Where the gap lies" in summary
    assert "ResNet18" in summary and re.search("question-only|family-majority", summary)
    shown = page.locator("main").inner_text()  # without the folds, which name the weights
    assert "object-dino on DINOv2" in shown and "dinov2-small" not in shown


def test_a_gallery_has_its_own_runs_departures_and_the_study_a_few_sentences(demo, page):
    def steps(item):
        lines = page.locator(f"#item-{item} .departures li").all_text_contents()
        return re.findall(r"training steps is (\d+).*?\)\.(.*?)\s*$", "\n".join(lines), re.M)

    assert steps("gallery") == [("3", "")]
    assert steps("accuracy") == [
        ("3", " This holds only for DINOv2."),
        ("2", " This holds only for question-only."),
    ]
    brief = page.locator("#papers + ul li").all_text_contents()
    assert len(brief) < 9 and "3 steps for DINOv2 and 2 steps for question-only" in " ".join(brief)
    assert " ".join(brief) in " ".join(" ".join(report_lines("report.html", demo)).split())


def test_every_file_that_is_named_downloads_under_a_name_of_its_own(page):
    names = page.locator(".files a").evaluate_all("links => links.map(link => link.download)")
    assert len(names) == len({*names}) and {"gallery.pdf", "object_dino-gallery.pdf"} < {*names}
    assert set(re.findall(r"\b\w+\.csv", " ".join(page.locator(".notes").all_text_contents()))) < {
        *names
    }
    with page.expect_download() as started:
        page.locator(".notes a", has_text="per_image.csv").first.click()
    assert started.value.path().read_text().startswith("metric,dataset,model,image,value\n")


def test_baselines_look_like_baselines_in_every_table_however_it_is_sorted(page):
    page.locator("#item-scorecard_paper thead button").nth(1).click()
    expected = {
        "scorecard_paper": "colour alone",
        "accuracy": "question-only",
        "object_dino-corloc": "centred-box",
    }
    for item, name in expected.items():
        rows = page.locator(f"#item-{item} tbody tr:not(.heading)")
        baseline, model = (rows.filter(has_text=each).first for each in (name, "DINOv2"))
        assert "baseline" in baseline.inner_text() and "baseline" not in model.inner_text()
        colour = "row => getComputedStyle(row).color"
        assert baseline.evaluate(colour) != model.evaluate(colour)


def test_the_smoke_studys_tables_fit_an_article(tmp_path, monkeypatch):
    def with_images(scores, _):
        spread = np.tile([-30, 30], 10)
        tallies = {
            name: Tally.of(s.value + spread * hash(s.value) % 7) for name, s in scores.items()
        }
        return Run(scores, PerImage([*map(str, range(20))], tallies))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(judge, "Run", with_images)
    page = planned().target("results/smoke/report.html")
    tables = [each for each in page.arguments["drawings"] if ITEMS[each.name].kind == "table"]
    labels = {
        each["scores"].path: each["labels"]
        for each in page.arguments["measured"].arguments["measurements"]
    }
    for path, job in lineage(*tables).items():
        if job.step in SCORED:
            counts = ("parameters/trained", "parameters/frozen", "patch_size", "width", "patches")
            found = synthetic.scores(labels[path]) if path in labels else dict.fromkeys(counts, 3e8)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_scores(path, [Score(metric, value, 900) for metric, value in found.items()])
    files = [made(each) / "item.tex" for each in tables]
    assert len(files) >= 25 and article.misfits(files, tmp_path) == []
