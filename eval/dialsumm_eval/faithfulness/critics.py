"""The kinds of model that can say whether a text supports a sentence."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from dialsumm_eval.common import pretrained
from dialsumm_eval.common.batching import by_length
from dialsumm_eval.common.errors import LoadError

CPU_BATCH, GPU_BATCH = 1024, 16_384  # tokens in a pass
QUESTION = '{}\n\nBased on the dialogue above, can we conclude that "{}"? Answer yes or no.'


class Critic(ABC):
    """Its answer is among some outputs, of which `yes` speak for a sentence and `no` against it."""

    method: str  # for the signature
    auto_class: Any
    yes: list[int]
    no: list[int]

    def __init__(self, name: str, config: Any, device: torch.device) -> None:
        self.tokenizer = pretrained.load_tokenizer(name, config)
        self.model = pretrained.load_pretrained(self.auto_class, name, config).eval()
        self.fingerprint, self.device = pretrained.fingerprint(self.model), device
        self.length = pretrained.max_length(self.tokenizer, self.model.base_model)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.model.to(device)

    @abstractmethod
    def encode(self, context: str, sentence: str) -> Any:
        """The model's inputs, unpadded."""

    @abstractmethod
    def logits(self, inputs: Any) -> Tensor:
        """[batch, outputs]"""

    def size(self, text: str) -> int:
        return len(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    @torch.inference_mode()
    def answer(self, pairs: Sequence[tuple[str, str]]) -> Tensor:
        """[pairs, 2]: for each context and sentence, the log-probabilities of yes and of no."""
        rows = [self.encode(*pair) for pair in pairs]
        sizes = {number: len(row["input_ids"]) for number, row in enumerate(rows)}
        found = torch.empty(len(rows), 2)
        for batch in by_length(sizes, CPU_BATCH if self.device.type == "cpu" else GPU_BATCH):
            inputs = self.tokenizer.pad([rows[n] for n in batch], return_tensors="pt")
            scores = self.logits(inputs.to(self.device)).log_softmax(-1).cpu()
            found[batch] = torch.stack([scores[:, x].logsumexp(1) for x in (self.yes, self.no)], 1)
        return found


class Entailment(Critic):
    """Entailment against contradiction. Neutral is left out: it is said of many true sentences."""

    method = "entailment"
    auto_class = transformers.AutoModelForSequenceClassification

    def __init__(self, name: str, config: Any, device: torch.device) -> None:
        labels = {label.lower(): int(number) for number, label in config.id2label.items()}
        if "entailment" not in labels or len(labels) < 2:
            raise LoadError(f"its labels ({', '.join(labels)}) are not entailment and others")
        self.yes = [labels.pop("entailment")]
        self.no = [number for label, number in labels.items() if label != "neutral"]
        super().__init__(name, config, device)

    def encode(self, context: str, sentence: str) -> Any:
        return self.tokenizer(context, sentence, split_special_tokens=True)

    def logits(self, inputs: Any) -> Tensor:
        return self.model(**inputs).logits


class Instructed(Critic):
    """A language model that is asked a question. Only its answer's first token is computed."""

    method = "yes/no"

    def __init__(self, name: str, config: Any, device: torch.device) -> None:
        super().__init__(name, config, device)
        yes, no = (self._first_tokens(word) for word in ("yes", "no"))
        self.yes, self.no = sorted(yes - no), sorted(no - yes)
        if not (self.yes and self.no):
            raise LoadError('its vocabulary does not tell "yes" from "no"')

    def _first_tokens(self, word: str) -> set[int]:
        spellings = [space + each for space in ("", " ") for each in (word, word.capitalize())]
        firsts = {ids[0] for ids in self.tokenizer(spellings, add_special_tokens=False).input_ids}
        return {each for each in firsts if self.tokenizer.decode([each]).strip().isalpha()}


class EncoderDecoder(Instructed):
    auto_class = transformers.AutoModelForSeq2SeqLM

    def encode(self, context: str, sentence: str) -> Any:
        question = QUESTION.format(context, sentence)
        return self.tokenizer(question, split_special_tokens=True, return_token_type_ids=False)

    def logits(self, inputs: Any) -> Tensor:
        start = torch.full_like(inputs.input_ids[:, :1], self.model.config.decoder_start_token_id)
        return self.model(**inputs, decoder_input_ids=start, use_cache=False).logits[:, 0]


class Causal(Instructed):
    auto_class = transformers.AutoModelForCausalLM

    def __init__(self, name: str, config: Any, device: torch.device) -> None:
        super().__init__(name, config, device)
        if not self.tokenizer.chat_template:
            raise LoadError("it has no chat template, and so is no instruction model")
        self.tokenizer.padding_side = "left"

    def encode(self, context: str, sentence: str) -> Any:
        question = QUESTION.format(context, sentence)
        for token in self.tokenizer.all_special_tokens:  # one that someone typed stays text
            question = question.replace(token, " ".join(token))
        chat = [{"role": "user", "content": question}]
        options = {"add_generation_prompt": True, "enable_thinking": False, "return_dict": True}
        return self.tokenizer.apply_chat_template(chat, **options)

    def logits(self, inputs: Any) -> Tensor:
        positions = (inputs.attention_mask.cumsum(1) - 1).clamp(min=0)
        output = self.model(**inputs, position_ids=positions, logits_to_keep=1, use_cache=False)
        return output.logits[:, -1]


def load_critic(name: str, device: torch.device) -> Critic:
    with pretrained.loading(f"the checker {name}"):
        config = pretrained.load_config(name)
        built_as = " ".join(config.architectures or ())
        if "ForSequenceClassification" in built_as:
            return Entailment(name, config, device)
        if config.is_encoder_decoder:
            return EncoderDecoder(name, config, device)
        if "ForCausalLM" in built_as or "LMHeadModel" in built_as:
            return Causal(name, config, device)
        raise LoadError("it is no entailment classifier, encoder-decoder or causal language model")
