"""The findings of the VQA paper's Section 4, and one question of our own, each with its test."""

from collections.abc import Callable
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd

from objlens.metrics.intervals import t_interval
from objlens.metrics.ranks import spearman
from objlens.report.verdicts import Outcome
from objlens.tasks.claims.evidence import (
    FEWEST_RANKED,
    Answer,
    Evidence,
    LacksRunsError,
    Result,
    all_of,
    decided,
    gap,
)

# Each group's kinds, and how a reader is told that the study lacks one.
FOUNDATION = ("vit",), "a pretrained vision transformer"
SLOTS = ("sa", "resnet_sa", "monet", "space", "steve", "dinosaur"), "a trained slot model"
DINOSAUR = ("dinosaur",), "DINOSAURv2"
SMALLER = ("resnet", "ldm"), "ResNet50, KL-AE or VQ-AE"
PLAIN = ("cnn", "multi_cnn", "vae"), "CNN, MultiCNN or the VAE"
# "About as well" is within this many points of accuracy.
MARGIN = 2.0
# The paper's mean rank correlations between categories lie from 0.89 to 0.98.
AGREEING, DISAGREEING = 0.8, 0.5

Test = Callable[[Evidence], Result]


def foundation_matches(data: Evidence) -> Result:
    return data.beats(data.models(*FOUNDATION)[0], data.models(*SLOTS)[0], -MARGIN)


def slots_are_cheaper(data: Evidence) -> Result:
    slots, patches = data.models(*SLOTS)[0], data.models(*FOUNDATION)[0]
    answer, reason = data.beats(slots, patches, -MARGIN)
    cost = data.means("vqa", "gflops")
    share = cost[slots] / cost[patches]
    said = f"{reason}; its head does {share:.0%} of the other's arithmetic"
    return Result(answer if share < 1 else Answer.FAILS, said)


def slots_on_top_help(data: Evidence) -> Result:
    return data.beats(*_slots_and_backbone(data))


def depth_closes_the_gap(data: Evidence) -> Result:
    pair = _slots_and_backbone(data)
    rows = data.rows("vqa", "accuracy")
    depths = sorted(set.intersection(*({*rows["depth"][rows["model"] == m]} for m in pair)))
    if len(depths) < 2:
        raise LacksRunsError("heads of two depths")
    first, last = (data.lead(*pair, depth) for depth in (depths[0], depths[-1]))
    said = (
        f"{pair[0]} scores {gap(first)} {pair[1]} at T-{depths[0]}, and {gap(last)} it at "
        f"T-{depths[-1]}"
    )
    if doubt := data.doubt(pair):
        return Result(Answer.UNTOLD, f"{said}, but {doubt}")
    ends = np.array([first.low, first.high, last.low, last.high], float)
    return Result(decided(0 < ends[0] > ends[3], ends[1] < max(ends[2], 0)), said)


def slots_beat(group: tuple[tuple[str, ...], str]) -> Test:
    def test(data: Evidence) -> Result:
        pairs = product(data.models(*SLOTS), data.models(*group))
        return all_of([data.beats(*pair) for pair in pairs])

    return test


def clip_is_third(data: Evidence) -> Result:
    if not {"DINOv2", "MAE", "CLIP"} <= {*data.models(*FOUNDATION)}:
        raise LacksRunsError("DINOv2, MAE and CLIP")
    return all_of([data.beats(model, "CLIP") for model in ("DINOv2", "MAE")])


def best_on_photographs(data: Evidence) -> Result:
    if not data.photographs:
        raise LacksRunsError("questions about photographs")
    best = data.models(*DINOSAUR)[0]
    others = data.models({*data.kinds.values()} - {"dinosaur"}, "a second model")
    return all_of([data.beats(best, other) for other in others])


def probes_predict(data: Evidence) -> Result:
    """A model's score is the mean over the properties, as accuracy or R²."""
    metrics = [
        m for m in data.measurements["metric"].unique() if m.startswith(("accuracy/", "r2/"))
    ]
    scores = pd.DataFrame({metric: data.means("probe", metric) for metric in metrics})
    return data.predicts(scores.mean(axis=1), "probes")


def masks_do_not_predict(data: Evidence) -> Result:
    """It holds if one model clearly has the better masks, and another the better answers."""
    scores = data.means("segmentation", "ari")
    models = [model for model in data.means("vqa", "accuracy").index if model in scores]
    if len(models) < 2:
        raise LacksRunsError("two slot models under segmentation")
    masks = [each for each in data.verdicts if (each.data.name, each.metric) == (data.name, "ari")]
    leads = {
        (standing.entrant.model, lead.other): lead
        for verdict in masks
        for standing in verdict.standings
        for lead in standing.over_models
    }
    for model, other in permutations(models, 2):
        answer, reason = data.beats(other, model)
        if leads[model, other].outcome == Outcome.AHEAD and answer == Answer.HOLDS:
            ari = f"{scores[model]:.1f} against {scores[other]:.1f}"
            return Result(answer, f"{model} has the better masks (ARI {ari}), yet {reason}")
    if len(models) >= FEWEST_RANKED:
        answer, reason = data.predicts(scores, "masks")
        return Result(decided(answer == Answer.FAILS, answer == Answer.HOLDS), reason)
    said = f"of {len(models)} slot models, none clearly has both better masks and worse answers"
    return Result(Answer.UNTOLD, f"{said} than another")


def more_images_help(data: Evidence) -> Result:
    if data.smaller is None:
        raise LacksRunsError("a subset with fewer training images")
    rows = data.measurements
    shared = {*rows["model"][(rows["dataset"] == data.smaller) & (rows["depth"] == data.depth)]}
    results = []
    for model in data.models({*data.kinds.values()} - {"cnn", "multi_cnn"}, "a frozen model"):
        if model in shared:
            few, many = data.standing(model, name=data.smaller), data.standing(model)
            said = f"{model} goes from {few.value:.1f} on {data.smaller} to {many.value:.1f}"
            ends = np.array([few.low, few.high, many.low, many.high], float)
            answer = decided(ends[2] > ends[1], ends[3] < ends[0])
            if doubt := data.doubt([model]):
                answer, said = Answer.UNTOLD, f"{said}, but {doubt}"
            results.append(Result(answer, said))
    if not results:
        raise LacksRunsError("one model on both sizes of the training set")
    return all_of(results)


def categories_agree(data: Evidence) -> Result:
    scores = _by_category(data)
    if len(scores) < FEWEST_RANKED or len(scores.columns) < 2:
        raise LacksRunsError(f"{FEWEST_RANKED} models that leave the baseline in two categories")
    rho = pd.Series([spearman(scores[a], scores[b]).rho for a, b in combinations(scores, 2)]).mean()
    said = (
        f"over {len(scores)} models and the {len(scores.columns)} categories that have left the "
        f"baseline, the mean rank correlation is {rho:.2f}"
    )
    return _unless_doubted(data, scores, Result(decided(rho >= AGREEING, rho < DISAGREEING), said))


def harder(hard: str, *easy: str) -> Test:
    """The interval is Student's, over the models."""

    def test(data: Evidence) -> Result:
        scores, results = _by_category(data), []
        if len(scores) < 2 or not {hard, *easy} <= {*scores}:
            raise LacksRunsError(f"models that leave the baseline in {' and '.join([hard, *easy])}")
        for other in easy:
            gaps = scores[other] - scores[hard]
            low, high = t_interval(gaps) or (0, 0)
            said = (
                f"over {len(scores)} models, accuracy on '{other}' minus accuracy on '{hard}' is "
                f"{gaps.mean():.1f} points (95% interval {low:.1f} to {high:.1f})"
            )
            results.append(Result(decided(low > 0, high < 0), said))
        return _unless_doubted(data, scores, all_of(results))

    return test


def binding_predicts(data: Evidence) -> Result:
    return data.predicts(data.means("scorecard", "binding"), "a binding score")


def _slots_and_backbone(data: Evidence) -> tuple[str, str]:
    slots = data.models(*DINOSAUR)[0]
    backbones = data.rows("vqa", "accuracy").groupby("model")["backbone"].first()
    for model in data.models(*FOUNDATION):
        if backbones[model] == backbones[slots]:
            return slots, model
    raise LacksRunsError("DINOSAURv2 and its own backbone")


def _unless_doubted(data: Evidence, scores: pd.DataFrame, result: Result) -> Result:
    doubt = data.doubt([*scores.index])
    return Result(Answer.UNTOLD, f"{result.reason}, but {doubt}") if doubt else result


def _by_category(data: Evidence) -> pd.DataFrame:
    return pd.DataFrame({name: data.means("vqa", f"accuracy/{name}") for name in data.informative})


CLAIMS: dict[str, Test] = {
    "The best pretrained transformer does about as well as the best slot model, or better": (
        foundation_matches
    ),
    "A slot model does about as well as that transformer, with a cheaper head": slots_are_cheaper,
    "Slots on top of DINOv2 beat DINOv2 itself (in the paper, on its most complex images)": (
        slots_on_top_help
    ),
    "A deeper head lets DINOv2 catch up with those slots": depth_closes_the_gap,
    "Slot models beat the smaller pretrained models": slots_beat(SMALLER),
    "Slot models beat the VAE and the networks that train with the head": slots_beat(PLAIN),
    "DINOv2 and MAE beat CLIP": clip_is_third,
    "On photographs, DINOSAURv2 beats every other model": best_on_photographs,
    "A model whose object properties are easier to probe answers more questions": probes_predict,
    "Better masks do not mean better answers": masks_do_not_predict,
    "More training images help every frozen model": more_images_help,
    "All categories of question rank the models alike": categories_agree,
    "Count questions are harder than Exist questions": harder("Count", "Exist"),
    "Equal questions are harder than Less and Greater": harder("Equal", "Less", "Greater"),
    "Not in the paper: a higher binding score means more right answers": binding_predicts,
}
