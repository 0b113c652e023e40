"""The manual's links, file names and settings, and the commands' help."""

import json
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from docs.manual import PAGES, REPOSITORY, SHELL, blocks, examples, inline, programs, spans
from ruamel.yaml import YAML
from typer.testing import CliRunner

import objlens
from objlens.cli.benchmark import Name
from objlens.cli.main import app
from objlens.config.load import CATALOGUE_KEYS, STUDY_KEYS, load_settings
from objlens.engine.published import ITEMS

SOURCE = REPOSITORY / "src/objlens"
PACKAGES = "|".join(folder.name for folder in SOURCE.iterdir() if folder.is_dir())
PARAMS = YAML(typ="safe").load(REPOSITORY / "params.yaml")


def anchors(page):
    """As GitHub makes them."""
    headings = (text for start, text in pairwise(PAGES[page]) if start.type == "heading_open")
    return {re.sub(r"[^\w -]", "", each.content.lower()).replace(" ", "-") for each in headings}


def links(page):
    """Each as a path in the repository, and an anchor."""
    for token in inline(page, "link_open", "image"):
        file, _, anchor = (token.attrGet("href") or token.attrGet("src")).partition("#")
        if "://" not in file:
            path = (REPOSITORY / page).parent / file if file else REPOSITORY / page
            yield path.resolve().relative_to(REPOSITORY.resolve()).as_posix(), anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_and_named_files_exist(page):
    for file, anchor in links(page):
        assert (REPOSITORY / file).exists()
        assert not anchor or anchor in anchors(file), file
    for word in (word for span in spans(page) for word in span.split() if word.islower()):
        if re.fullmatch(rf"({PACKAGES})/[\w/]+\.(py|yaml|json)", word):
            assert (SOURCE / word).exists()
        elif re.match(r"(src|tests|docs|envs|profiles|workflow|\.ci)/", word):
            assert (REPOSITORY / word).exists()


def test_the_readme_leads_to_every_page_and_the_code_names_only_pages():
    assert set(PAGES) - {file for file, _ in links("README.md")} == {"README.md"}
    files = [*SOURCE.rglob("*.py"), REPOSITORY / "params.yaml"]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text())}
    assert named and named <= set(PAGES)


def test_every_block_is_of_a_kind_that_is_tested_or_is_plain_data():
    kinds = {token.info for tokens in PAGES.values() for token in tokens if token.type == "fence"}
    assert kinds <= {*SHELL, "console", "python", "yaml", "json", "csv", "text"}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("settings", [*CATALOGUE_KEYS, *STUDY_KEYS, *PARAMS["studies"]]),
        ("python", objlens.__all__),
        ("benchmarks", list(Name)),
        ("architecture", [path.stem for path in SOURCE.glob("[a-z]*") if path.stem != "py"]),
        ("licences", [*PARAMS["backbones"], *PARAMS["text_models"], *PARAMS["language_models"]]),
    ],
)
def test_a_page_that_lists_things_lacks_none(page, names):
    assert not set(names) - {span.partition("(")[0] for span in spans(f"docs/{page}.md")}


def test_every_numbered_table_and_figure_has_its_row_among_the_papers_items():
    text, found = (REPOSITORY / "docs/reproducing.md").read_text(), set()
    for prefix, heading in (("object_dino/", "Object-DINO"), ("", "The VQA study")):
        section = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
        ranges = r"`(table|figure)(\d+)\.\w+`(?: to `\1(\d+)\.\w+`)?"
        for kind, first, last in re.findall(ranges, section):
            found |= {f"{prefix}{kind}{n}" for n in range(int(first), int(last or first) + 1)}
    assert found == {name for name in ITEMS if name[-1].isdigit()}


def merged(base, change):
    if not (isinstance(base, dict) and isinstance(change, dict)) or {"kind", "source"} & {*change}:
        return change
    return base | {key: merged(base.get(key), value) for key, value in change.items()}


@pytest.mark.parametrize(("page", "text"), blocks("yaml"), ids=lambda text: text.split()[0])
def test_a_settings_example_loads(page, text, tmp_path):
    """It is put where its keys belong: at the top of `params.yaml`, in a study, or under `vqa`."""
    example = YAML(typ="safe").load(text)
    if "set-resources" in example:
        rules = "".join(map(Path.read_text, REPOSITORY.glob("workflow/rules/*.smk")))
        assert all(f"rule {name}:" in rules for name in example["set-resources"])
        return
    if not set(example) <= {*CATALOGUE_KEYS, "store", "studies"}:
        study = example if set(example) <= set(STUDY_KEYS) else {"extends": "paper", "vqa": example}
        example = {"studies": {"example": study}}
    few = PARAMS | {
        "studies": {name: PARAMS["studies"][name] for name in ("paper", "demo", "ceiling")}
    }
    (tmp_path / "params.yaml").write_text(json.dumps(merged(few, example)))
    assert set(example.get("studies", ())) <= set(load_settings(tmp_path / "params.yaml").studies)


def test_the_citation_is_of_this_version():
    assert YAML().load(REPOSITORY / "CITATION.cff")["version"] == objlens.__version__


@pytest.mark.parametrize("name", programs())
def test_help_shows_an_example_of_its_command_on_one_line(name):
    shown = CliRunner().invoke(app, [*name.split()[1:], "--help"]).stdout
    written = examples(programs()[name].help)
    assert written and all(each.startswith(name) and each in shown for each in written)


def test_help_imports_nothing_heavy():
    script = (
        "import sys; before = set(sys.modules); from objlens.cli.main import app;"
        "app(['--help'], standalone_mode=False); print(*set(sys.modules) - before, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Example" in done.stdout
    loaded = {name.partition(".")[0] for name in done.stderr.split()} - sys.stdlib_module_names
    typer = {"typer", "annotated_doc", "click", "shellingham", "typing_extensions", "colorama"}
    assert loaded - typer == {"objlens"}
