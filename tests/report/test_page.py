"""A page of awkward names and wide tables, in a real browser."""

import json
import random
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from report import browser
from scorecard.fields import judged, noisy

from objlens.report.contest import Subjects
from objlens.report.forms import write_plot, write_table
from objlens.report.gallery import Box, Card, Strip, encoded
from objlens.report.output import Plot, Table
from objlens.report.page import downloads
from objlens.report.papers import PAPERS
from objlens.report.steps import page as step
from objlens.report.verdicts import write_verdicts
from objlens.tasks.scorecard import tables

pytestmark = [browser.needs("chromium", "pdftotext"), pytest.mark.workflow]

AWKWARD = "=1+1 <script>window.ran=1</script>$(x)_%"
LONG = "timm:vit_base_patch32_clip_quickgelu_224.laion400m_e32/with/a/longer/name"
WIDE = pd.DataFrame(
    {"Model": ["b10", AWKWARD, "b9", LONG], "Overall": [9.0, 100.0, np.nan, -20.5]}
    | {f"A wide column {number}": 78.3 + number for number in range(24)}
)
TALL = pd.DataFrame({"Row": [f"row {n}" for n in range(130)], "Quantity": np.arange(130.0)})
PICTURE = encoded(np.random.default_rng(0).random((30, 40, 3)))
CARDS = [
    Card(f"Miss {number}", PICTURE, "wrong", [Box(0, 0, 0.5, 0.5)], [(AWKWARD, "wrong")], LONG)
    for number in range(6)
]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    first, second, floor = noisy(60, 50, 40)
    write_verdicts(folder, [judged({AWKWARD: first, LONG: second}, {"fixed tiles": floor})] * 4)
    (folder / "item.csv").touch()
    strips = [Strip(f"Strip {count}", CARDS[:count]) for count in (6, 3, 3, 5, 6, 6)]
    drawn = {
        "wide": Table(WIDE),
        "tall": Table(TALL),
        "scorecard": tables.table(folder),
        "chart": Plot(Figure(figsize=(9, 4)), WIDE),
        "gallery": Plot(Figure(figsize=(1, 1)), WIDE, gallery=strips),
    }
    for name, each in drawn.items():
        (folder / name).mkdir()
        about = {"title": f"{AWKWARD} {name}", "notes": [AWKWARD, *each.notes], "runs": {}}
        about |= {"departures": ["Unlike the paper."], "papers": [asdict(PAPERS["vqa"])]}
        (folder / name / "item.json").write_text(json.dumps(about))
        if isinstance(each, Table):
            write_table(folder / name / "item", each, "", [])
        else:
            write_plot(folder / name / "item", each)
    step.run(
        folder / "page",
        study=AWKWARD,
        folder="results/s",
        targets=[f"results/s/{name}.csv" for name in drawn],
        drawings=[folder / name for name in drawn],
        parts=[None] * len(drawn),
        measured=folder,
        verdicts=folder,
        subjects=Subjects({AWKWARD: "one", LONG: "another"}, {}, {"d": AWKWARD}),
    )
    return folder / "page/item.html"


@pytest.fixture(scope="module")
def context():
    with browser.chromium() as context:
        yield context


@pytest.fixture
def page(context, file):
    with context.new_page() as page:
        page.goto(file.as_uri())
        yield page


@pytest.mark.parametrize("width", [browser.PHONE, 800, browser.LAPTOP, 1920])
def test_no_text_is_clipped_or_tiny(page, width):
    assert browser.unreadable(page, width) == []


def test_everything_prints(page, tmp_path):
    sheets = browser.sheets(page, tmp_path / "page.pdf")
    assert browser.parted_titles(page, sheets) == []
    tall = [sheet for sheet in sheets if "\nrow " in sheet]
    assert len(tall) > 2 and all("Row Quantity" in sheet for sheet in tall)
    assert "Unlike the VQA paper." in "".join(sheets[:-1])  # it is folded
    assert browser.unprinted(page, sheets) == []


def test_a_title_of_several_lines_stays_on_one_sheet(page, tmp_path):
    page.add_style_tag(content="main::before { content: ''; display: block; height: 240mm }")
    page.add_style_tag(content="h1 { width: 0 }")  # a letter on each line
    second = browser.sheets(page, tmp_path / "page.pdf")[1]
    assert "".join(second.split()).startswith("Dothesemodelsseeobjects?")


def test_those_checks_can_fail(page, tmp_path):
    page.add_style_tag(content="h2 { break-after: page }")
    page.add_style_tag(content=".fit { width: 9rem; overflow: auto; container-type: normal }")
    sheets = browser.sheets(page, tmp_path / "page.pdf")
    assert "Findings" in browser.parted_titles(page, sheets)
    assert "78.3" in browser.unprinted(page, sheets)
    assert "78.3" in browser.unreadable(page, browser.LAPTOP)


def test_on_a_phone_a_score_is_in_view_with_its_names(page):
    page.set_viewport_size({"width": browser.PHONE, "height": 800})
    row = page.locator("#item-wide tbody tr").last
    assert row.bounding_box()["height"] < 400 and row.inner_text().startswith(LONG)
    label = "cell => getComputedStyle(cell, '::before').content"
    assert "A wide column 23" in row.locator("td").last.evaluate(label)


@pytest.mark.parametrize(
    ("place", "width"), [("#item-wide td.name", browser.LAPTOP), ("main dt", browser.PHONE)]
)
def test_a_long_name_breaks_only_at_its_joints(page, place, width):
    page.set_viewport_size({"width": width, "height": 800})
    whole = """cell => [...cell.childNodes].filter(each => each.data).map(each => {
      const range = document.createRange();
      range.selectNodeContents(each);
      return range.getClientRects().length;
    })"""
    cell = page.locator(place, has_text=LONG).first
    assert cell.bounding_box()["height"] > 30 and set(cell.evaluate(whole)) == {1}


def test_headings_sort_and_show_it(page):
    table, orders = page.locator("#item-wide table").first, []
    mark = "button => getComputedStyle(button, '::after').content"
    for column in (1, 1, 0):
        button = table.locator("thead button").nth(column)
        button.click()
        orders.append((button.evaluate(mark), table.locator("td.name").all_text_contents()))
    assert orders == [
        ('"↓"', [AWKWARD, "b10", LONG, "b9"]),
        ('"↑"', [LONG, "b10", AWKWARD, "b9"]),
        ('"↑"', [AWKWARD, "b9", "b10", LONG]),
    ]
    assert table.locator("thead button").last.evaluate(mark) == '"↕"'


def test_a_remark_stands_beside_the_gaps_that_decide_it(page):
    [table] = page.locator("#item-scorecard table").all()
    names = table.locator("thead th").all_text_contents()
    assert names[-5:] == ["Value", "Lead", "Baseline", "Margin", "Remark"]


def test_it_loads_nothing_runs_no_ones_text_and_has_no_dead_link(page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.reload()
    assert [url for url in asked if not url.startswith("data:")] == [page.url]
    assert not page.evaluate("'ran' in window")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
    lost = "links => links.filter(link => !document.querySelector(link.hash)).length"
    assert page.locator("a[href^='#']").evaluate_all(lost) == 0


def test_a_picture_enlarges_with_its_files_name(page):
    picture = page.locator("main .card img").first
    picture.click()
    large = page.locator("dialog[open]")
    assert large.locator("img").bounding_box()["width"] > 3 * picture.bounding_box()["width"]
    assert "Miss 0" in large.inner_text() and LONG in large.inner_text()


def test_on_a_phone_every_enlarged_figure_opens_at_its_left_edge(page):
    page.set_viewport_size({"width": browser.PHONE, "height": 720})
    for _ in range(2):
        page.locator("main .chart img").click()
        moved = "large => [large.scrollLeft, (large.scrollLeft = 200, large.scrollLeft)]"
        assert page.locator("dialog").evaluate(moved) == [0, 200]
        page.keyboard.press("Escape")


@pytest.mark.parametrize("width", [browser.PHONE, browser.LAPTOP])
def test_the_contents_stay_in_reach(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.locator("#details").scroll_into_view_if_needed()
    assert 0 <= page.locator("nav summary").bounding_box()["y"] < 50


def test_the_dark_theme_is_for_screens_only(page):
    def ground(**media):
        page.emulate_media(**media)
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    white = "rgb(255, 255, 255)"
    assert ground() == white != ground(color_scheme="dark")
    assert ground(media="print") == white


def test_terms_are_explained_once_and_the_paper_is_named(page):
    terms = page.locator(".terms dt").all_text_contents()
    assert len(terms) == len(set(terms))
    first = page.locator(".finding").first.locator("dt").all_text_contents()
    assert {"95% interval", "Baseline", "Fixed tiles", "The gap"} <= set(first)
    departures = page.locator("#item-wide .departures")
    assert "Unlike the VQA paper." in departures.text_content()
    assert departures.locator("a").get_attribute("href") == PAPERS["vqa"].url


def test_the_largest_files_are_left_to_their_commands(tmp_path):
    for suffix, share in {".pdf": 0.5, ".csv": 0.6, ".tex": 0.3}.items():
        noise = random.Random(0).randbytes(int(share * downloads.ROOM))  # which no packing shrinks
        (tmp_path / f"item{suffix}").write_bytes(noise)
    offer = downloads.Offer("results/my study", [tmp_path])
    forms = offer.every_form("results/my study/part/a.csv", tmp_path)
    assert [each.name for each in forms if each.address] == ["part-a.pdf", "part-a.tex"]
    assert forms[1].command == "snakemake 'results/my study/part/a.csv'"
