"""Past steps are never reordered. A mask shows each beam the ones that it descends from."""

import torch

from dialsumm.decoding.protocol import Move, Survivors


class Ancestry:
    """Each step adds a slot for each beam. `mask` is [sources, beams, slots]."""

    def __init__(self, sources: int, beams: int, device: torch.device) -> None:
        self.beams = beams
        self.mask = torch.zeros(sources, beams, 0, dtype=torch.bool, device=device)
        self._new = torch.eye(beams, dtype=torch.bool, device=device).expand(sources, -1, -1)

    def advance(self) -> None:
        self.mask = torch.cat([self.mask, self._new], dim=-1)

    def select(self, move: Move) -> None:
        self.mask = self.mask.take_along_dim(move.parents[..., None], dim=1)

    def forget(self) -> torch.Tensor:
        """Drop the slots that no beam sees, and return [sources, slots]: where the rest were."""
        seen = self.mask.any(1)
        kept = seen.argsort(dim=1, descending=True, stable=True)[:, : int(seen.sum(1).max())]
        self.mask = self.mask.take_along_dim(kept[:, None], dim=2)
        return kept

    def keep(self, survivors: Survivors) -> None:
        self.mask, self._new = self.mask[survivors.rows], self._new[survivors.rows]


class PartnerAncestry(Ancestry):
    """One decoder's steps as the other sees them: the beam of rank k sees that of rank k.

    In training a summary has no states after its end. So once the partner's likeliest hypothesis
    has ended, that is all that any beam sees, though the partner's other beams go on.
    """

    def select(self, move: Move) -> None:
        parents = move.parents.where(~move.ended[:, None], move.leader[:, None])
        super().select(move._replace(parents=parents))
        self._new = self._new & ~move.ended[:, None, None]
