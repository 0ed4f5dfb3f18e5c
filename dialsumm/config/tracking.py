"""What a run tells Weights & Biases."""

from dialsumm.config.section import Section


class WandbSettings(Section):
    enabled: bool = False  # an agent turns it on
    project: str | None = None
    entity: str | None = None
    group: str | None = None
    predictions: bool = False
    environment: bool = False
