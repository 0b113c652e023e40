"""The page of a real `objlens compare`, with every kind of score, as its reader uses it."""

from contextlib import chdir
from pathlib import Path

import pytest
from report import browser
from scorecard.photographs import photographs
from typer.testing import CliRunner
from workflow.folder import Folder

from objlens.cli.main import app
from objlens.report.papers import PAPERS

pytestmark = [browser.needs("chromium", "pdftotext"), pytest.mark.workflow]

PAGE = "results/compare/report.html"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Folder(tmp_path_factory.mktemp("study"))
    for name in ("vit", "resnet"):
        study.set(f"backbones.{name}", {"source": f"timm:test_{name}", "weights": "random"})
    with chdir(study.path):
        photographs(4)
        asked = "compare vit resnet --data=coco.json --scores=masks,probes,vqa --image-size=64"
        done = CliRunner().invoke(app, [*asked.split(), "--scale=0.005"])
        assert done.exit_code == 0, done.output
    return study


@pytest.fixture(scope="module")
def page(study):
    with browser.chromium() as context:
        page = context.new_page()
        page.goto((study.path / PAGE).as_uri())
        yield page


def test_it_answers_first_and_speaks_of_no_papers_numbers(page):
    assert page.locator("h2").all_text_contents() == [
        *(
            "The answer for vit (random weights)",
            "What was compared",
            "Findings",
            "What the models see",
            "Scorecard",
        ),
        *("Tables", "Figures", "Details"),
    ]
    box = page.locator(".answer .summary").bounding_box()
    assert box["y"] + box["height"] < 400 and "resnet" in page.locator(".answer").inner_text()
    first = page.locator(".sentence").first
    assert all(word in first.inner_text() for word in ("vit", "resnet", "95% interval"))
    titles = page.locator(".item > h3").all_text_contents()
    assert not [title for title in titles if title.startswith(("Table ", "Figure "))]
    text = page.locator("main").text_content()
    assert "he paper " not in text and "he paper's" not in text
    assert all(paper.title in text for paper in PAPERS.values())


def test_it_hands_out_the_very_files_that_lie_beside_it(study, page):
    links = page.locator(".files a").all()
    assert len(links) > 16 and "too large" not in page.locator("main").inner_text()
    for link in links:
        page.wait_for_timeout(150)  # Chromium drops downloads past ten a second
        with page.expect_download() as started:
            link.click()
        file = (study.path / PAGE).with_name(started.value.suggested_filename)
        assert Path(started.value.path()).read_bytes() == file.read_bytes(), file


def test_the_scorecard_has_the_departures_of_its_scores_in_every_form(study, page):
    forms = [study.read(f"results/compare/scorecard.{form}") for form in ("tex", "md", "json")]
    for text in (*forms, page.locator("#item-scorecard .departures").text_content()):
        assert "For the VQA head, the number of training steps is 4, not 600,000" in text
        assert "For the probes, the number of training steps is" in text
        assert PAPERS["vqa"].title in text


def test_it_is_readable_wide_narrow_and_printed(page, tmp_path):
    sheets = browser.sheets(page, tmp_path / "page.pdf")
    assert browser.parted_titles(page, sheets) + browser.unprinted(page, sheets) == []
    assert browser.unreadable(page, browser.PHONE) + browser.unreadable(page, browser.LAPTOP) == []
