"""Release 0.2.0 trained `algorithm=threaded` with Adam alone."""

import pytest
import torch

from klondike_agents.network.pytorch.modules import SmallNetwork
from klondike_training.train.checkpoint import Progress, load_checkpoint, save_checkpoint
from klondike_training.train.muon import MuonAdamW


@pytest.mark.parametrize("network_version", [1, 2])
def test_a_threaded_run_keeps_the_moments_that_it_had_from_adam(tmp_path, network_version):
    model = SmallNetwork(policy=True, layers=1)
    stored = torch.nn.ParameterDict(list(model.named_parameters()))
    if network_version == 1:
        del stored["summary_weights"]
    adam, muon = torch.optim.Adam(stored.parameters()), MuonAdamW(model, 0)
    for each in model.parameters():
        each.grad = torch.randn_like(each)
    adam.step()
    save_checkpoint(tmp_path, stored, adam, Progress(), None)
    load_checkpoint(tmp_path, model, muon)
    for name, each in stored.items():
        moment = "momentum" if name.endswith(("_weights", "pool")) else "exp_avg"
        assert torch.equal(muon.state[each][moment], adam.state[each]["exp_avg"])
    muon.step()
