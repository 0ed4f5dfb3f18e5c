import string

import pytest

WORDS = "ann bob cooks cleans left buy buys milk the a is late today fresh bread"


@pytest.fixture(scope="session")
def tiny_bert_folder(tmp_path_factory):
    """A random three-layer BERT with 512 positions, whose tokenizer states no length limit."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), *"用户要退换货"]
    pieces += [*string.punctuation, *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    vocab = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    folder = tmp_path_factory.mktemp("encoders") / "tiny-bert"
    BertTokenizer(vocab=vocab).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocab),
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=3,
        num_attention_heads=2,
        initializer_range=0.1,  # large enough for every layer to change the scores
    )
    BertModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_encoders(tiny_bert_folder):
    return {"bertscore_model": tiny_bert_folder, "moverscore_model": tiny_bert_folder}
