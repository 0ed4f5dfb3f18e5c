"""A BART-large that needs no download: random weights, and a tokenizer learnt from the data."""

import json
from pathlib import Path
from statistics import fmean

from tokenizers import ByteLevelBPETokenizer
from transformers import BartConfig, BartForConditionalGeneration, RobertaTokenizer

import dialsumm
from dialsumm import hardware
from dialsumm.models.card import Card
from dialsumm.systems.abstractive import Abstractive


def save_random_bart(data: str, folder: Path) -> str:
    """It cannot choose when to stop, so its summaries are as long as the references' mean."""
    dialogues, config = dialsumm.read(data, split="train"), BartConfig()
    references = [text for dialogue in dialogues for text in dialogue.references]
    bpe, specials = ByteLevelBPETokenizer(), ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    texts = [*map(str, dialogues), *references]
    bpe.train_from_iterator(texts, config.vocab_size, special_tokens=specials, show_progress=False)
    learnt = json.loads(bpe.to_str())["model"]
    tokenizer = RobertaTokenizer(vocab=learnt["vocab"], merges=list(map(tuple, learnt["merges"])))
    tokenizer.save_pretrained(folder / "start")

    config.attention_dropout = config.activation_dropout = 0.1  # as in facebook/bart-large
    with hardware.default_device():
        BartForConditionalGeneration(config).save_pretrained(folder / "start")
    length = round(fmean(map(len, tokenizer(references)["input_ids"])))
    decode = {"min_tokens": length - 1, "max_tokens": length}
    Abstractive.create(Card(model={"pretrained": str(folder / "start")}, decode=decode), []).save(
        folder
    )
    return str(folder)
