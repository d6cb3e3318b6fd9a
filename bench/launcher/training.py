"""Trains a small network, whose time goes to launching. It prints the last loss and a checksum of
the weights, and on stderr the loop's time, with and without its first steps."""

import os
import sys
import time
import zlib

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch
from torch import nn


def main() -> None:
    torch.manual_seed(1)
    torch.use_deterministic_algorithms(True)
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(),
        nn.Linear(16 * 14 * 14, 256), nn.GELU(), nn.Dropout(0.1), nn.Linear(256, 10),
    ).cuda()
    optimiser = torch.optim.Adam(model.parameters())
    images = torch.randn(16, 64, 3, 16, 16, device="cuda")
    targets = torch.randn(16, 64, 10, device="cuda")

    began = warmed_up = time.perf_counter()
    for step in range(2000):
        if step == 20:
            warmed_up = time.perf_counter()
        optimiser.zero_grad()
        loss = nn.functional.mse_loss(model(images[step % 16]), targets[step % 16])
        loss.backward()
        optimiser.step()
    last = loss.item()
    print(f"work_ms {(time.perf_counter() - began) * 1e3}", file=sys.stderr)
    print(f"warm_ms {(time.perf_counter() - warmed_up) * 1e3}", file=sys.stderr)
    weights = nn.utils.parameters_to_vector(model.parameters())
    print(last, zlib.crc32(weights.detach().cpu().numpy().tobytes()))


if __name__ == "__main__":
    main()
