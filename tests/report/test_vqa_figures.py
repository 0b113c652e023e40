"""The numbers that the figures plot, from made-up scores at the paper's size and at smoke's."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text
from report import synthetic
from report.labels import illegible
from report.synthetic import accuracy, upstream
from representations.studies import planned
from scipy import stats

from objlens.report.forms import write_plot
from objlens.report.style import colour, style
from objlens.tasks.vqa.published_accuracy import published

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

SEEDS = (0, 1, 2)
MODELS = list(published(7).index)
FROZEN = MODELS[:6]
AWKWARD = r"_a $(x)_\frac% $"
OWN = {
    "extends": "quick",
    "discovery": None,
    "datasets": {AWKWARD: {"kind": "sprites", "train": 40, "val": 4, "test": 4}},
    "models": {AWKWARD: {"kind": "sa"}},
    "vqa": {"datasets": [AWKWARD], "models": [AWKWARD, "DINOv2"], "depths": [1, 2]},
}


@pytest.fixture(scope="module")
def draw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        studies = planned({"studies.own": OWN}).settings.studies
        yield lambda name, number, *scores: synthetic.drawn(studies[name], number, folder, *scores)


def interval(values):
    """The mean, and its 95% interval."""
    mean = np.mean(values)
    return pytest.approx([mean, *stats.t.interval(0.95, len(values) - 1, mean, stats.sem(values))])


def mean(function, dataset, model, **more):
    """Over the paper's seeds. A frozen model's upstream scores have no seed."""
    frozen = [None if function is upstream else 0]
    seeds = frozen if model in FROZEN else SEEDS
    return np.mean([function(dataset, model, seed=seed, **more) for seed in seeds])


def row(plot, *columns, **where):
    (found,) = plot.data.loc[(plot.data[[*where]] == [*where.values()]).all(axis=1)].index
    return plot.data.loc[found, list(columns)].tolist()


def lines(axes, model):
    return [line.get_xydata() for line in axes.lines if to_hex(line.get_color()) == colour(model)]


def texts(artist):
    return [text.get_text() for text in artist.findobj(Text) if text.get_visible()]


def assert_fits(figure):
    """Nothing is cut off, and no legend or panel lies on a panel."""
    with style():
        canvas = FigureCanvasAgg(figure)
        figure.get_layout_engine().execute(figure)
        boxes = [each.get_tightbbox(canvas.get_renderer()) for each in figure.legends + figure.axes]
    page = figure.bbox.padded(2)
    assert figure.get_figwidth() < 7.01
    for place, box in enumerate(boxes):
        assert page.contains(*box.min) and page.contains(*box.max)
        assert not any(box.padded(-2).overlaps(other) for other in boxes[:place])


def test_bars_stand_at_their_models_means_with_intervals(draw):
    plot = draw("paper", 2)
    wanted = interval([accuracy("clevrtex", "STEVE", 15, seed) for seed in SEEDS])
    assert row(plot, "accuracy", "low", "high", dataset="clevrtex", model="STEVE") == wanted
    assert pd.isna(row(plot, "low", "high", dataset="clevrtex", model="MAE")).all()

    first, axes, _ = plot.figure.axes
    names = [label.get_text() for label in first.get_yticklabels()]
    bars = {names[round(bar.get_center()[1])]: bar for bar in axes.patches}
    assert names == [*MODELS, "majority", "question-only"] and set(names) - set(bars) == {"MONet"}
    assert axes.get_title() == "clevrtex" and "not run" in texts(axes)
    (ends,) = (x for x, y in (each.get_data() for each in axes.lines) if y[0] == 12)
    assert [bars["STEVE"].get_width(), *ends] == wanted
    assert all(to_hex(bar.get_facecolor()) == colour(name) for name, bar in bars.items())
    hatched = {name for name, bar in bars.items() if bar.get_hatch()}
    assert hatched == {"MultiCNN", "SA", "ResNet SA", "SPACE", "STEVE", "DINOSAURv2"}
    assert_fits(plot.figure)


@pytest.mark.parametrize(
    "number, category, dataset, depth",
    [(21, "Greater", "clevr6", 15), (27, "Yes/No", "vqa_v2", 2)],
)
def test_a_categorys_bars_are_of_that_category(draw, number, category, dataset, depth):
    where = {"dataset": dataset, "model": "STEVE", "category": category}
    found = row(draw("paper", number), "accuracy", "low", "high", **where)
    assert found == interval([accuracy(dataset, "STEVE", depth, s, category) for s in SEEDS])


def test_error_reduction_pairs_the_seeds(draw):
    def fall(seed):
        before, after = (accuracy(f"multi_dsprites_{n}k", "SA", 15, seed) for n in (40, 160))
        return 100 * (after - before) / (100 - before)

    found = row(draw("paper", 16), "error_reduction", "low", "high", model="SA", to_images=160_000)
    assert found == interval([fall(seed) for seed in SEEDS])


def test_on_the_published_tables_steves_error_falls_by_38_percent(draw):
    tables = {"multi_dsprites_40k": published(9), "multi_dsprites": published(12)}
    plot = draw("paper", 7, lambda x: {"accuracy": tables[x["dataset"]].loc[x["model"], "Overall"]})
    assert row(plot, "error_reduction", model="STEVE") == pytest.approx([38.2], abs=0.05)
    assert "38.2" in texts(plot.figure)


def test_lines_join_a_models_depths_and_no_two_look_alike_in_grey(draw):
    plot = draw("paper", 3)
    wanted = [
        [synthetic.gflops("SA", depth), mean(accuracy, "multi_dsprites", "SA", depth=depth)]
        for depth in (2, 5, 15, 20)
    ]
    np.testing.assert_allclose(lines(plot.figure.axes[2], "SA"), [wanted])
    key = plot.figure.legends[0].legend_handles
    assert len({(each.get_marker(), each.get_linestyle()) for each in key}) == len(MODELS)
    assert_fits(plot.figure)


def test_curves_are_means_over_seeds_and_the_long_run_goes_on(draw):
    plot = draw("paper", 8)
    found = row(plot, "accuracy", "low", "high", model="SA", step=600_000)
    assert found == interval([accuracy("multi_dsprites_40k", "SA", 2, seed) for seed in SEEDS])
    last = lines(plot.figure.axes[0], "VAE")[0][-1]
    assert last == pytest.approx([3e6, accuracy("multi_dsprites", "VAE", 20, 0)])


def test_each_seeds_accuracy_meets_its_own_upstream_scores(draw):
    plot = draw("paper", 12)
    for axes, metric in zip(plot.figure.axes, ("mse", "ari", "sc", "msc"), strict=True):
        scale = 1000 if metric == "mse" else 1
        wanted = [
            [scale * upstream("clevrtex", "STEVE", s, metric), accuracy("clevrtex", "STEVE", 15, s)]
            for s in SEEDS
        ]
        np.testing.assert_allclose(lines(axes, "STEVE"), [wanted])
        assert bool(lines(axes, "DINOSAURv2")) == (metric != "mse")
    frozen = row(draw("smoke", 13), "ari", model="Object-DINO slots")
    assert frozen == [upstream("multi_dsprites (stand-in)", "Object-DINO slots", None, "ari")]


def test_probes_are_ranked_against_accuracy_over_model_means(draw):
    probed = [mean(upstream, "clevr6", model, metric="r2/x") for model in MODELS]
    where = {"dataset": "clevr6", "property": "x R²"}

    plot, overall = draw("paper", 5), [mean(accuracy, "clevr6", m, depth=15) for m in MODELS]
    found = row(plot, "rho", "p", model="SA", **where)
    assert found == pytest.approx(tuple(stats.spearmanr(probed, overall)))
    assert len(plot.figure.axes) == 6 + 5 + 5  # no floor, and no adjusted R²
    np.testing.assert_allclose(lines(plot.figure.axes[4], "MAE"), [[[probed[1], overall[1]]]])

    plot = draw("paper", 10)
    counting = [mean(accuracy, "clevr6", m, depth=15, category="Count") for m in MODELS]
    found = row(plot, "rho", "p", "models", category="Count", **where)
    assert found == pytest.approx([*stats.spearmanr(probed, counting), 15])
    axes, cells = plot.figure.axes[1], plot.data[plot.data["dataset"] == "clevrtex"]
    shades = np.asarray(axes.collections[0].get_array()).reshape(-1, 4)
    assert (shades[:, 0] != shades[:, 2]).tolist() == (cells["p"] < 0.05).tolist()
    assert 0 < (cells["p"] < 0.05).mean() < 1
    assert [text.get_text() for text in axes.texts] == [f"{rho:.2f}" for rho in cells["rho"]]


def degenerate(labels):
    """Less has no question, Exist ties, DINOv2 is never wrong, and CLEVR's stand-in all ties."""
    found = synthetic.scores(labels)
    if labels["task"] != "vqa":
        return found
    if labels["model"] == "DINOv2" or labels["dataset"].startswith("clevr6"):
        found = {name: value if name == "gflops" else 100.0 for name, value in found.items()}
    tied = {"accuracy/Less": None, "accuracy/Exist": 100 / 3}
    return {name: tied.get(name, value) for name, value in found.items()}


def test_undefined_correlations_are_shown_as_such_and_left_out_of_the_mean(draw):
    plot = draw("smoke", 17, degenerate)
    data = plot.data[plot.data["dataset"] == "multi_dsprites (stand-in)"]
    undefined = data[["first", "second"]].isin(["Less", "Exist"]).any(axis=1)
    assert data["rho"].isna().tolist() == undefined.tolist()
    assert data["mean_rho"].iloc[0] == pytest.approx(np.mean(data["rho"][~undefined].tolist()))
    tied, _, whole = (" ".join(texts(axes)).replace("\n", " ") for axes in plot.figure.axes[:3])
    assert tied.count("n/a") == 55 + 1 and "0.00" not in tied
    assert "18 models, 3 with random weights" in whole and "over 36 of 55 pairs" in whole
    assert "ρ n/a" in draw("smoke", 5, degenerate).figure.axes[0].get_xlabel()


def test_no_question_and_no_error_give_no_bar(draw):
    plot = draw("smoke", 20, degenerate)
    assert plot.data["accuracy"].isna().all() and not any(a.patches for a in plot.figure.axes)
    assert "CLIP (random weights)" in texts(plot.figure)
    assert "clevr6 (stand-in)" in plot.figure.axes[0].get_title()

    plot = draw("smoke", 7, degenerate)
    assert plot.data.set_index("model")["error_reduction"].isna().to_dict() == {
        "DINOv2": True,
        "SA": False,
    }
    assert len(plot.figure.axes[0].patches) == 1 and "n/a" in texts(plot.figure)


@pytest.mark.parametrize("number", [6, 8, 14, 15])
def test_the_smoke_studys_ragged_grid_fits_the_page(draw, number):
    plot = draw("smoke", number, degenerate)
    assert plot.data["dataset"].str.endswith("(stand-in)").all()
    assert_fits(plot.figure)
    assert illegible(plot.figure) == []


@pytest.mark.parametrize("number", [2, 3])
def test_users_names_stay_text(draw, number, tmp_path):
    plot = draw("own", number)
    with style():
        write_plot(tmp_path / "item", plot)
    assert texts(plot.figure).count(AWKWARD) == 2  # the model, and the data set
    assert AWKWARD in set(pd.read_csv(tmp_path / "item.csv")["model"])
