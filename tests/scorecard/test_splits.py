"""The gaps within groups against plain versions, and how often the sentence is wrong."""

import numpy as np
import pytest
from scipy import stats

from objlens.metrics.groups import Gaps
from objlens.metrics.paired import Overlaps
from objlens.report.contest import Data, Entrant
from objlens.report.verdicts import Lead, Outcome, Standing, Verdict
from objlens.store.objects import Objects, Parts
from objlens.tasks.scorecard import objects, splits, weakness
from objlens.tasks.scorecard.objects import Groups

METRICS = ("mbo_i", "corloc", "knn_miou")
PLACED = ", Ours loses most"


class World:
    """Images with skewed numbers of objects, of common and rare classes that come together."""

    def __init__(self, seed, images=120, classes=30):
        self.random, self.images = np.random.default_rng(seed), images
        self.crowd = self.random.geometric(0.2, images)
        self.image = np.repeat(np.arange(images), self.crowd)
        chances = 1 / np.arange(1, classes + 1)
        labels = 1 + self.random.choice(classes, len(self.image), p=chances / chances.sum())
        alike = self.random.random(len(labels)) < 0.5
        self.label = np.where(alike, labels[np.searchsorted(self.image, self.image)], labels)
        self.size = np.exp(self.random.uniform(np.log(0.001), np.log(0.5), len(labels)))

    def model(self, loss=0.0, flukes=0.0):
        """An image's objects share their luck. A share `flukes` of the images gain 40 points."""
        random, image, every = self.random, self.image, np.arange(self.images)
        luck = random.standard_t(4, self.images) * (1 if flukes else 6)
        luck += 40 * ((random.random(self.images) < flukes) - flukes)
        values = 50 - loss + luck[image] + random.normal(size=len(image)) * 10 * self.size**0.5
        hits = 100.0 * (random.random(self.images) < 0.9 - np.mean(loss) / 100)
        about = {"label": self.label, "size": self.size, "crowd": self.crowd[image]}
        parts = (
            Parts(image, values, object=np.arange(len(image)), **about),
            Parts(every, hits, crowd=self.crowd),
            Parts(image, values * self.size, self.size, **about),
        )
        kept = {metric: Parts.of(each.rows) for metric, each in zip(METRICS, parts, strict=True)}
        return Objects(range(self.images), {}, kept)


@pytest.fixture(autouse=True)
def in_memory(monkeypatch):
    monkeypatch.setattr(splits, "read_objects", lambda objects: objects)


def analysed(ours, *rivals, overall=Outcome.BEHIND, trained=False):
    """Each argument is a model's seeds."""
    models = {"Ours": ours} | {f"Rival {at}": each for at, each in enumerate(rivals)}
    leads = tuple(Lead(name, 0, -1, 1, overall) for name in [*models][1:])
    standings = tuple(Standing(Entrant(n, n, trained=trained), 0, 0, 0, leads) for n in models)
    data, images = Data("made"), len(ours[0].images)
    verdicts = [Verdict("", each, each, "", False, data, images, standings) for each in METRICS]
    return splits.analysed("Ours", verdicts, {"made": models})


def test_a_groups_interval_is_students_over_the_images_means():
    world = World(0)
    ours, rival = world.model(), world.model()
    gaps = ours.parts["mbo_i"].part - rival.parts["mbo_i"].part
    rows = analysed([ours], [rival])[0].query("metric == 'mbo_i'").set_index("group")
    members = {"small": world.size < 0.01, "2": world.label == 2}
    for group, member in (members | {"7 or more": world.crowd[world.image] >= 7}).items():
        means = [gaps[member & (world.image == each)].mean() for each in {*world.image[member]}]
        expected = stats.ttest_1samp(means, 0).confidence_interval()
        assert rows.loc[group, ["low", "high"]].tolist() == pytest.approx(expected)
    rare = rows[rows["images"] < 10]
    assert len(rare) and rare["low"].isna().all() and {*rare["verdict"]} == {Outcome.TOO_FEW}


def test_the_errors_of_pooled_classes_are_those_of_leaving_each_image_out():
    random, images = np.random.default_rng(0), 12
    shown = random.random((images, 5)) < [0.9, 0.5, 0.5, 0.2, 0.1]
    crowds, scored, tallies = random.integers(1, 5, images), [], []
    for _ in range(2):
        whole = random.integers(1, 50, shown.shape) * (shown | (random.random(shown.shape) < 0.3))
        part = 100 * random.random(shown.shape) * whole * shown
        image, label = at = np.nonzero(whole * shown.any(0))
        parts = Parts.of(Parts(image, part[at], whole[at], label, shown[at], 0, crowds[image]).rows)
        groups = Groups("knn_miou", Objects(range(images), {}, {"knn_miou": parts}))
        scored.append([groups.scored(parts)])
        tallies.append(Overlaps(part, whole, shown))

    def gap(kept):
        first, second = (each.score(each.terms[kept].sum(0)[None])[0] for each in tallies)
        return first - second

    found = Gaps(*scored)
    for group, kept in (("all", crowds > 0), ("1 or 2", crowds < 3)):
        at, count = groups.names.index(group), (kept & shown.any(1)).sum()
        shifts = np.array([gap(kept & (np.arange(images) != out)) for out in range(images)])
        assert found.gap[at] == pytest.approx(gap(kept))
        assert found.variance[at] == pytest.approx(
            ((shifts - gap(kept)) ** 2).sum() * (1 - 1 / count)
        )


def test_a_loss_everywhere_is_told_from_one_at_a_place_and_from_a_smaller_lead():
    world = World(1)
    rival, small = [world.model()], world.size < 0.01
    assert "against Rival 0, Ours loses alike everywhere" in analysed([world.model(20)], rival)[1]
    spared = analysed([world.model(20 - 18 * (world.label == 3))], rival)[1]
    assert "alike" not in spared or spared.startswith("In corloc")  # which has no classes
    said = analysed([world.model(10 + 15 * small)], rival)[1]
    assert said.startswith(f"In mbo_i, against Rival 0{PLACED}") and "on small objects" in said
    said = analysed([world.model(-15.0 * ~small)], rival, overall=Outcome.AHEAD)[1]
    assert "Ours loses nowhere" in said
    assert analysed([world.model(1)], rival)[1].startswith("No weak spot of Ours was found")
    rare = world.label == np.argmin(np.bincount(world.label)[1:]) + 1
    assert PLACED not in analysed([world.model(50.0 * rare)], rival)[1]


def test_a_weakness_of_one_seed_is_not_the_models():
    world = World(2, images=300)
    rival, loss = [world.model() for _ in range(3)], 30 * (world.size < 0.01)

    def said(*losses):
        return analysed([*map(world.model, losses)], rival, trained=True)[1]

    assert "on small objects" in said(loss, loss, loss)
    assert PLACED not in said(2 * loss, 0, 0)
    assert said(loss).endswith("cannot be told: there is no verdict on one seed.")


def test_a_rival_that_cannot_be_judged_is_not_passed_over_in_silence():
    world = World(3)
    ours, equal = ([world.model() for _ in range(3)] for _ in "ab")
    said = analysed(ours, equal, [world.model(-30)], overall=Outcome.TIE, trained=True)[1]
    assert said.endswith(" Against Rival 1 there is no verdict on one seed.")
    assert "seed" not in analysed(ours, equal, overall=Outcome.TIE, trained=True)[1]


def test_the_sentence_claims_no_largest_loss_that_the_rows_deny():
    world = World(1, images=300, classes=2)
    world.label[world.image < 3] = 3  # too rare to be judged
    loss, rival = 10.0 * (world.size < 0.01), [world.model()]
    said = analysed([world.model(loss)], rival, [world.model(loss - 30)])[1]
    assert ", against Rival 0, Ours loses most on small" in said  # though by 30 to Rival 1
    said = analysed([world.model(loss + 40 * (world.label == 3))], rival)[1]
    assert ", against Rival 0, Ours loses most clearly on small" in said


def test_the_table_keeps_its_order_when_its_first_score_lacks_a_group(tmp_path, monkeypatch):
    world = World(1, images=300)
    rows = analysed([world.model(5.0)], [world.model()])[0]
    lacking = (rows["metric"] == rows["metric"][0]) & (rows["group"] == "1 or 2")
    weakness.write_shown(tmp_path, rows[~lacking])
    monkeypatch.setattr(weakness, "read_weakness", lambda _: "")
    groups = [each.split(": ")[-1] for each in weakness.table("Ours", tmp_path).data["Group"]]
    assert groups[:7] == ["All", "small", "medium", "large", "1 or 2", "3 to 6", "7 or more"]


def test_one_group_of_each_split_cannot_show_a_loss_to_be_alike_everywhere():
    world = World(4, classes=1)
    world.image = np.arange(world.images)
    kind = np.digitize(world.image, [6, 12])  # only the last has ten images
    world.size, world.crowd = np.array([0.005, 0.05, 0.5])[kind], np.array([7, 3, 1])[kind]
    world.label = np.ones(world.images)
    rows, said = analysed([world.model(40)], [world.model()])
    assert {*rows.dropna(subset="sure_loss")["group"]} == {"large", "1 or 2"}  # the same images
    assert said.startswith("No weak spot of Ours was found")


def test_no_weak_spot_is_denied_in_a_score_whose_groups_were_not_tested():
    world = World(6)
    world.crowd[:] = 1  # which leaves corloc nothing to split by
    rows, _ = analysed([world.model()], [world.model()], overall=Outcome.TIE)
    rows.loc[rows["metric"] == "corloc", "verdict"] = Outcome.BEHIND
    assert {*rows.dropna(subset="sure_loss")["metric"]} == {"mbo_i", "knn_miou"}
    assert weakness.sentence("Ours", rows, []).startswith("Where Ours loses most cannot be told")


def test_the_crowding_of_data_that_counts_no_objects_is_unknown(monkeypatch):
    monkeypatch.setattr(objects, "read_objects", lambda each: each)
    counted, uncounted = World(5), World(5)
    uncounted.crowd *= 0
    stored = {"coco": {"Ours": [counted.model()]}, "ade": {"Ours": [uncounted.model()]}}
    rows = objects.per_object(stored).data.groupby("dataset")
    assert rows.get_group("ade")["crowding"].isna().all()
    assert rows.get_group("coco").groupby("image")["crowding"].max().tolist() == [*counted.crowd]


TRIALS = 100


@pytest.mark.parametrize(
    ("loss", "flukes", "false"),
    [(0, 0, (PLACED, "alike")), (8, 0.03, (PLACED,))],
    ids=["equal", "behind alike, with rare large gains"],
)
def test_false_alarms_over_all_splits_scores_and_rivals_stay_under_5_in_100(loss, flukes, false):
    """Without the correction, most trials of equal models would show a loss in some group."""
    alarms = uncorrected = 0
    for seed in range(TRIALS):
        world = World(seed)
        rows, said = analysed(
            [world.model(loss, flukes)], *([world.model(0, flukes / 9)] for _ in "ab")
        )
        alarms += any(each in said for each in false)
        uncorrected += (rows.query("split != 'all'")["verdict"] == Outcome.BEHIND).any()
    print(f"{alarms} false alarms in {TRIALS}; {uncorrected} have a group behind, uncorrected")
    assert alarms <= 0.05 * TRIALS and uncorrected > TRIALS / 2


def test_a_loss_of_six_points_on_small_objects_is_usually_found():
    worlds = map(World, range(TRIALS // 2))
    said = (analysed([w.model(6 * (w.size < 0.01))], [w.model()], [w.model()])[1] for w in worlds)
    found = sum(PLACED in each and "on small objects" in each for each in said)
    print(f"found in {found} of {TRIALS // 2}")
    assert found >= TRIALS // 4
