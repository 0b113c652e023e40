"""The page of a real `objlens compare`, with every kind of score, as its reader uses it."""

import json
import re
from contextlib import chdir
from pathlib import Path

import pytest
from report import article, browser
from scorecard.photographs import photographs
from typer.testing import CliRunner
from workflow.folder import Folder

from objlens.cli.main import app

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
            "Where the gap lies",
            "What the models see",
            "Scorecard",
        ),
        *("By image", "Tables", "Figures", "Details"),
    ]
    box = page.locator(".answer .summary").bounding_box()
    assert box["y"] + box["height"] < 400 and "resnet" in page.locator(".answer").first.inner_text()
    first = page.locator(".sentence").first
    assert all(word in first.inner_text() for word in ("vit", "resnet", "95% interval"))
    titles = page.locator(".item > h3").all_text_contents()
    assert not [title for title in titles if title.startswith(("Table ", "Figure "))]


def test_it_hands_out_the_very_files_that_lie_beside_it(study, page):
    links = page.locator(".files a").all()
    assert len(links) > 16 and "too large" not in page.locator("main").inner_text()
    for link in links:
        page.wait_for_timeout(150)  # Chromium drops downloads past ten a second
        with page.expect_download() as started:
            link.click()
        file = (study.path / PAGE).with_name(started.value.suggested_filename)
        assert Path(started.value.path()).read_bytes() == file.read_bytes(), file


def test_it_has_a_protocol_in_every_form_and_no_departures(study, page):
    forms = [study.read(f"results/compare/scorecard.{form}") for form in ("tex", "md", "json")]
    for text in (*forms, page.locator("#protocol + ul").text_content()):
        assert "The VQA head trains for 4 steps." in text and "the batch size is 48" in text
        assert "A probe trains on at most 5 images, for 4 steps" in text
    for file in (study.path / PAGE).parent.glob("*.json"):
        assert json.loads(file.read_text())["departures"] == [], file
    assert not re.search(
        "[Dd]epart|paper\\b", page.locator("main").text_content().replace("scorecard_paper", "")
    )


@browser.needs("pdflatex")
def test_its_tables_fit_an_article(study, tmp_path):
    files = [*(study.path / PAGE).parent.glob("*.tex")]
    assert len(files) >= 6 and article.misfits(files, tmp_path) == []


def test_a_phones_first_screen_has_the_verdict_and_an_interval(page):
    page.set_viewport_size({"width": browser.PHONE, "height": 720})
    page.evaluate("scrollTo(0, 0)")
    summary = page.locator("#answer + .answer .summary")
    box = summary.bounding_box()
    assert box["y"] + box["height"] < 720 and "95% interval" in summary.inner_text()


def test_it_is_readable_wide_narrow_and_printed(page, tmp_path):
    sheets = browser.sheets(page, tmp_path / "page.pdf")
    assert browser.parted_titles(page, sheets) + browser.unprinted(page, sheets) == []
    assert browser.unreadable(page, browser.PHONE) + browser.unreadable(page, browser.LAPTOP) == []
