"""Trains a small network, whose time goes to launching. It prints the last loss and a checksum of
the weights. It stops after each 50 steps, as paced_program.hpp describes."""

import os
import sys
import zlib

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch
from torch import nn


def wait_for_turn() -> None:
    torch.cuda.synchronize()
    print("ready", flush=True)
    sys.stdin.readline()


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

    for step in range(2000):
        if step % 50 == 0:
            wait_for_turn()
        optimiser.zero_grad()
        loss = nn.functional.mse_loss(model(images[step % 16]), targets[step % 16])
        loss.backward()
        optimiser.step()
    wait_for_turn()
    weights = nn.utils.parameters_to_vector(model.parameters())
    print(loss.item(), zlib.crc32(weights.detach().cpu().numpy().tobytes()))


if __name__ == "__main__":
    main()
