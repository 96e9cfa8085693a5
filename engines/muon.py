"""The Muon optimiser, which needs fewer steps than Adam does: that matters on two cores."""

from collections import defaultdict
from collections.abc import Iterable

import torch


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised for each matrix or kernel (Jordan and others, 2024).

    PyTorch's own takes only matrices, and works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, kernels: Iterable[torch.nn.Parameter], weight_decay: float) -> None:
        by_shape = defaultdict(list)
        for kernel in kernels:
            by_shape[kernel.shape].append(kernel)
        groups = [{"params": group} for group in by_shape.values()]
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            kernels = group["params"]
            gradients = torch.stack([kernel.grad for kernel in kernels]).flatten(2)
            momentum = self.state[kernels[0]].setdefault("momentum", torch.zeros_like(gradients))
            x = gradients.lerp(momentum.lerp_(gradients, 0.1), 0.9)
            x /= x.norm(dim=(1, 2), keepdim=True) + 1e-9
            for _ in range(5):  # Newton-Schulz, with the published coefficients
                gram = x @ x.mT
                x = torch.baddbmm(
                    x, gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
                )
            for kernel, change in zip(kernels, x * 0.1 * max(x.shape[1:]) ** 0.5, strict=True):
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(change.view(kernel.shape), alpha=group["lr"])
