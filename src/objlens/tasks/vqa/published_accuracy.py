"""A study's accuracies beside those that the VQA paper prints. No other table reads these.

The paper's text has STEVE's error rising by up to 40% from 40k to 320k images. By its Tables 9 and
12, the error falls by 38%.
"""

from pathlib import Path

import pandas as pd

from objlens.report.output import Table
from objlens.tasks.vqa.counts import PaperCounts
from objlens.tasks.vqa.floors import Questions
from objlens.tasks.vqa.tables import all_notes, by_category, labelled

OURS, INTERVAL, PUBLISHED = "Ours", "Ours ±", "Published by the authors"
SAME_ROW = "Likely misprint: the paper's Tables 11 and 12 have the same row."
AS_COUNT = "Possible misprint: it repeats the paper's Count."
# By table, model and category. None stands for every category.
DOUBTS: dict[tuple[int, str, str | None], str] = {
    (11, "DINOv2", None): SAME_ROW,
    (12, "DINOv2", None): SAME_ROW,
    (7, "DINOv2", "Compare Material"): AS_COUNT,
    (7, "MAE", "Compare Material"): AS_COUNT,
}


def published(number: int) -> pd.DataFrame:
    """The paper's table: a row for each model, a column for each category."""
    tables = pd.read_csv(Path(__file__).with_suffix(".csv"), comment="#", index_col="Model")
    return tables[tables.pop("Table") == number].dropna(axis="columns", how="all")


def comparison(
    measurements: pd.DataFrame,
    number: int,
    at_protocol: bool,
    questions: Questions | None = None,
    paper_counts: PaperCounts | None = None,
) -> Table:
    """A row for each cell of the paper's table whose model the study runs."""
    ours = by_category(labelled(measurements), ["model", "Model"])
    papers = published(number)
    rows = [
        {
            "Model": row["Model"],
            "Category": category,
            OURS: row.get(category),
            INTERVAL: row.get(f"{category} ±"),
            PUBLISHED: value,
            "Remark": DOUBTS.get((number, model, category)) or DOUBTS.get((number, model, None)),
        }
        for _, row in ours.iterrows()
        if (model := row["model"]) in papers.index
        for category, value in papers.loc[model].items()
    ]
    numbers = [OURS, INTERVAL, PUBLISHED]
    data = pd.DataFrame(rows, columns=["Model", "Category", *numbers, "Remark"])
    data = data.astype(dict.fromkeys(numbers, "f8")).fillna({"Remark": ""})
    data.insert(5, "Ours less published", data[OURS] - data[PUBLISHED])
    # In every row, since the .csv carries no notes.
    data.insert(6, "Our protocol", "the paper's" if at_protocol else "NOT THE PAPER'S")

    said = [
        f"'{PUBLISHED}' is copied from Table {number} of Karimi Mamaghan et al. objlens did not "
        "measure it.",
        *(f"Ours: {note}" for note in all_notes(measurements, questions, paper_counts)),
    ]
    if not at_protocol:
        said.insert(
            0, "These runs depart from the paper's protocol, so they do not test its values."
        )
    return Table(data, tuple(said))
