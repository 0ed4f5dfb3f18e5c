"""The entry points: choose a protocol, load what the metrics need, and run them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dialsumm_eval.common.errors import InputError, check_choice
from dialsumm_eval.common.sharing import Share, alone
from dialsumm_eval.corpus import MULTI_REFERENCE, Corpus, References, Turns, clean_references
from dialsumm_eval.groups import group
from dialsumm_eval.metrics import Measurement
from dialsumm_eval.protocols import PROTOCOLS, Protocol, detect
from dialsumm_eval.report import Report

if TYPE_CHECKING:
    from dialsumm_eval.metrics.encoder import Encoder

METRICS = ("rouge", "bleu", "bertscore", "moverscore", "names")
DEFAULT_METRICS = ("rouge", "bleu")
MOVERSCORE_FORMULAS = ("inverse", "linear")


class Scorer:
    """Scores any number of systems, keeping its encoders and recent embeddings between calls.

    Args:
        metrics: Names from `METRICS`, as a sequence or joined by commas.
        protocol: A name from `PROTOCOLS`; "auto" follows the references' script.
        multi_reference: How an example's several references count: "mean", "max" or "first".
        bertscore_model: A Hub name or a folder; by default the protocol's encoder.
        bertscore_layer: By default the model's tuned layer if it is known, else its last.
        moverscore_model: A Hub name or a folder; by default the protocol's encoder.
        moverscore_formula: "inverse" is 1 / (1 + distance), "linear" is 1 - distance.
        device: Where encoders run; by default a CUDA GPU if there is one.
        share: For several processes that all make the same calls. `share(work, items)` has each
            run `work` on a part of the items, and gives all of them every result, in order.
    """

    def __init__(
        self,
        metrics: str | Sequence[str] = DEFAULT_METRICS,
        *,
        protocol: str = "auto",
        multi_reference: str = "mean",
        bertscore_model: str | Path | None = None,
        bertscore_layer: int | None = None,
        moverscore_model: str | Path | None = None,
        moverscore_formula: str = "inverse",
        device: str | None = None,
        share: Share = alone,
    ) -> None:
        names = metrics.replace(",", " ").split() if isinstance(metrics, str) else list(metrics)
        if not names:
            raise InputError(f"No metric was named. Choose from: {', '.join(METRICS)}.")
        for name in names:
            check_choice("metric", name, METRICS)
        check_choice("protocol", protocol, ["auto", *PROTOCOLS])
        check_choice("way to combine references", multi_reference, MULTI_REFERENCE)
        check_choice("MoverScore formula", moverscore_formula, MOVERSCORE_FORMULAS)
        self.metrics = tuple(metric for metric in METRICS if metric in names)
        self.protocol = protocol
        self.multi_reference = multi_reference
        self.bertscore_model = bertscore_model
        self.bertscore_layer = bertscore_layer
        self.moverscore_model = moverscore_model
        self.moverscore_formula = moverscore_formula
        self.device = device
        self.share = share
        self._encoders: dict[tuple[str, str], Encoder] = {}

    def load(self, references: References) -> None:
        """Load the models that these references will need, to meet any failure early."""
        self._load(self._choose_protocol(clean_references(references, self.multi_reference)))

    def score(
        self,
        predictions: Sequence[str],
        references: References,
        dialogues: Sequence[Turns] | None = None,
    ) -> Report:
        """Score `predictions[i]` against `references[i]`, which is one text or several.

        `dialogues[i]`, as (speaker, text) pairs, gives breakdowns and allows the "names" metric.
        """
        corpus = Corpus.checked(predictions, references, dialogues, self.multi_reference)
        if "names" in self.metrics and corpus.dialogues is None:
            raise InputError(
                "The names metric needs the dialogues. Give a data set file as the references "
                "or, in Python, pass `dialogues`."
            )
        protocol = self._choose_protocol(corpus.references)
        self._load(protocol)
        results = {metric: self._measure(metric, corpus, protocol) for metric in self.metrics}
        return Report(
            {name: rows for result in results.values() for name, rows in result.statistics.items()},
            {metric: result.signature for metric, result in results.items()},
            corpus.test_set(),
            group(corpus.dialogues) if corpus.dialogues else {},
        )

    def _choose_protocol(self, references: list[tuple[str, ...]]) -> Protocol:
        if self.protocol != "auto":
            return PROTOCOLS[self.protocol]
        return detect([text for texts in references for text in texts])

    def _load(self, protocol: Protocol) -> None:
        for metric in ("bertscore", "moverscore"):
            if metric in self.metrics:
                self._encoder(metric, protocol)

    def _encoder(self, metric: str, protocol: Protocol) -> "Encoder":
        from dialsumm_eval.metrics import bertscore
        from dialsumm_eval.metrics.encoder import Encoder

        if metric == "bertscore":
            model = str(self.bertscore_model or protocol.bertscore_model)
            layer = self.bertscore_layer
            if layer is None:
                layer = bertscore.TUNED_LAYERS.get(Path(model).name)
        else:
            model, layer = str(self.moverscore_model or protocol.moverscore_model), None
        if (metric, model) not in self._encoders:
            self._encoders[metric, model] = Encoder(model, layer, self.device, self.share)
        return self._encoders[metric, model]

    def _measure(self, metric: str, corpus: Corpus, protocol: Protocol) -> Measurement:
        # Each metric brings its own libraries, so each is imported only when asked for.
        match metric:
            case "rouge":
                from dialsumm_eval.metrics import rouge

                return rouge.measure(corpus, protocol)
            case "bleu":
                from dialsumm_eval.metrics import bleu

                return bleu.measure(corpus, protocol)
            case "bertscore":
                from dialsumm_eval.metrics import bertscore

                return bertscore.measure(corpus, self._encoder(metric, protocol))
            case "moverscore":
                from dialsumm_eval.metrics import moverscore

                encoder = self._encoder(metric, protocol)
                return moverscore.measure(corpus, encoder, self.moverscore_formula)
            case _:
                from dialsumm_eval.metrics import names

                return names.measure(corpus)


def score(
    predictions: Sequence[str],
    references: References,
    metrics: str | Sequence[str] = DEFAULT_METRICS,
    *,
    dialogues: Sequence[Turns] | None = None,
    **options: Any,
) -> Report:
    """Score one system. The options are those of `Scorer`."""
    return Scorer(metrics, **options).score(predictions, references, dialogues)
