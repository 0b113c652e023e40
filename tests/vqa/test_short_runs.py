"""The settings that help a short run, each against an independent answer."""

import copy

import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from vqa.test_fit import examples, trained

from objlens.store import hdf5
from objlens.store.runs import read_curve, write_run
from objlens.training import loop as training
from objlens.training.loop import Group, Optimiser, adam
from objlens.training.muon import Muon, with_muon
from objlens.vqa.head import Batch, Head
from objlens.vqa.passes import learner

SHORT = {"optimiser": "muon", "initialisation": "matching", "cooldown": 0.5}


def test_muon_takes_the_steps_of_torchs_own():
    torch.manual_seed(0)
    shapes = [(16, 16), (16, 16), (24, 8), (8, 40)]
    ours, theirs = ([nn.Parameter(torch.zeros(shape)) for shape in shapes] for _ in range(2))
    rules = Muon(ours), torch.optim.Muon(theirs, weight_decay=0, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        for own, other in zip(ours, theirs, strict=True):
            own.grad = torch.randn_like(own)
            other.grad = own.grad.clone()
        for rule in rules:
            rule.step()
    for own, other in zip(ours, theirs, strict=True):
        assert (own - other).norm() < 0.05 * other.norm()  # torch's works in bfloat16


def test_each_weight_has_one_rule_and_only_wide_matrices_have_muon():
    model = nn.Sequential(nn.Conv2d(8, 8, 3), nn.Conv2d(8, 3, 1))
    plain, muon = with_muon(Optimiser([Group(adam(model), 0.1, 5)], clip=2)).groups
    assert [*muon.rule.param_groups[0]["params"]] == [model[0].weight]
    assert len(plain.rule.param_groups[0]["params"]) == 3 and muon.rate(1) == plain.rate(1) < 0.1


def test_the_rate_falls_in_a_line_and_the_last_step_still_moves():
    group = Group(adam(nn.Linear(1, 1)), 1.0, cooldown=range(7, 11))
    assert [group.rate(step) for step in range(6, 11)] == [1, 1, 0.75, 0.5, 0.25]


def test_the_operand_loss_adds_a_cross_entropy_for_each_value_of_a_comparison():
    torch.manual_seed(0)
    head = Head(2, 3, answers=4, depth=2, dropout=0, operands=True)
    plain = copy.deepcopy(head)
    batch = Batch(torch.randn(3, 2, 2), torch.randn(3, 5, 3), torch.tensor([5, 2, 4]))
    answers = torch.tensor([[0, 2, 3], [3, -1, -1], [1, 0, 0]])
    loss = learner(head, "float32", operand_loss=0.5)(batch, answers)

    named = plain.operands(plain.summary(batch)).view(3, 4, 2)
    extra = sum(cross_entropy(named[q, :, s], answers[q, 1 + s]) for q in (0, 2) for s in (0, 1))
    wanted = cross_entropy(plain(batch), answers[:, 0]) + 0.5 * extra / 3
    wanted.backward()
    torch.testing.assert_close(loss, wanted.detach())
    torch.testing.assert_close(head.text.weight.grad, plain.text.weight.grad, atol=1e-5, rtol=1e-3)


def test_a_short_run_learns_and_resumes_to_the_same_bits(tmp_path, monkeypatch):
    data = examples(tmp_path)
    whole, curve = trained(data, tmp_path / "whole.pt", steps=50, learning_rate=3e-3, **SHORT)
    assert curve[-1]["val_accuracy"] == 100

    step, calls = Muon.step, iter(range(22))
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(Muon, "step", lambda rule: (next(calls), step(rule)))
        trained(data, tmp_path / "cut.pt", steps=50, learning_rate=3e-3, **SHORT)
    resumed, _ = trained(data, tmp_path / "cut.pt", steps=50, learning_rate=3e-3, **SHORT)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


def test_a_curve_keeps_categories_whose_names_have_slashes(tmp_path):
    point = {"step": 1, "val_accuracy_color": 2, "val_accuracy_color/shape": 3, "a%2Fb": 4}
    with hdf5.create(tmp_path / "head.h5", "answers") as file:
        write_run(file, [point], {})
    assert {k: v[0] for k, v in read_curve(tmp_path / "head.h5", "answers").items()} == point
