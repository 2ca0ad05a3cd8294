"""The trainers' optimizer: Muon, which orthogonalises the updates of matrices, and AdamW."""

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the iteration's coefficients (Jordan et al., 2024)
_STEP_SIZE = 0.08  # an update's root mean square over the learning rate; Adam's is about 0.2
_INNER_MATRICES = ("message_weights", "summary_weights", "output_weights", "pool")


class MuonAdamW(torch.optim.AdamW):
    """Muon for the inner matrices of our networks, and AdamW for all else, at one learning rate.

    PyTorch's own Muon takes neither a stack of matrices nor other parameters.
    """

    def __init__(self, model: nn.Module, weight_decay: float) -> None:
        named = dict(model.named_parameters())
        inner = [each for name, each in named.items() if name in _INNER_MATRICES and each.dim() > 1]
        others = [each for each in named.values() if all(each is not matrix for matrix in inner)]
        groups = [{"params": others}, {"params": inner}]
        super().__init__(groups, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True)
        self.inner = inner

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        group = self.param_groups[1]
        for matrices in group["params"]:
            gradient, matrices.grad = matrices.grad, None  # so that AdamW skips this parameter
            state = self.state[matrices]
            if not state:
                state.update(momentum=torch.zeros_like(matrices), step=torch.zeros(()))
            momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
            update = _orthogonalised(gradient.lerp(momentum, _MOMENTUM))
            size = _STEP_SIZE * max(matrices.shape[-2:]) ** 0.5
            matrices.sub_(group["lr"] * (group["weight_decay"] * matrices + size * update))
        super().step()


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Return the matrices with their singular values brought near 1, by Newton-Schulz steps."""
    a, b, c = _NEWTON_SCHULZ
    x = matrices.reshape(-1, *matrices.shape[-2:])
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        square = x.mT @ x
        x = torch.baddbmm(x, x, torch.baddbmm(square, square, square, beta=b, alpha=c), beta=a)
    return x.view_as(matrices)
