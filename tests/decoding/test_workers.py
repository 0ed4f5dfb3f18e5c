"""Searches side by side on a CPU."""

import torch

from dialsumm.decoding.workers import side_by_side


def test_workers_keep_the_order_and_give_back_the_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        found = list(side_by_side(lambda n: (n, torch.get_num_threads()), range(5), workers=2))
        assert (found, torch.get_num_threads()) == ([(n, 2) for n in range(5)], 4)
    finally:
        torch.set_num_threads(before)
