import pytest
import torch

from mutatis import FairClassifier, FairRegressor, InputError
from mutatis.learning import PairLoss
from tests.learning.tables import classes, shifted

TABLE, AMOUNTS = shifted(600, (0.3, 0.3, 0.4))


def trained(penalty, width, loss):
    torch.manual_seed(0)
    network = torch.nn.Linear(2, width)
    optimiser = torch.optim.Adam(network.parameters(), 0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 400)
    for _ in range(400):
        optimiser.zero_grad()
        (loss(network(penalty.points), penalty.targets) + penalty(network)).backward()
        optimiser.step()
        schedule.step()
    return network(penalty.encode(TABLE)).detach()


@pytest.mark.parametrize("kind", ["squared", "hinge"])
def test_mini_batches_reach_the_exact_regression(kind):
    model = FairRegressor(group="g", pairs="plan", penalty=kind, ridge=0.0)
    found = trained(PairLoss(model, TABLE, AMOUNTS), 1, lambda f, y: ((f[:, 0] - y) ** 2).mean())
    assert found[:, 0].numpy() == pytest.approx(model.fit(TABLE, AMOUNTS).predict(TABLE), abs=0.03)


@pytest.mark.parametrize("count", [2, 3])
def test_mini_batches_reach_the_exact_classifier(count):
    model, y = FairClassifier(group="g", ridge=0.0, keep_rate=False), classes(AMOUNTS, count)
    found = trained(PairLoss(model, TABLE, y), count, torch.nn.functional.cross_entropy)
    expected = model.fit(TABLE, y).predict_proba(TABLE)
    assert found.softmax(dim=1).numpy() == pytest.approx(expected, abs=0.01)


def test_a_network_of_the_wrong_width_is_refused():
    penalty = PairLoss(FairClassifier(group="g"), TABLE, classes(AMOUNTS, 3))
    with pytest.raises(InputError, match=r"gives 2 numbers for each row\. Give 3"):
        penalty(torch.nn.Linear(2, 2))
