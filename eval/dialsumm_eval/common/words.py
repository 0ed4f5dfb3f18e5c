"""What a word and a sentence are, in any script."""

import regex

# Letters of the scripts that put no space between words. Each one counts as a word.
UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
    r"&&[\p{L}\p{N}]]"
)
WORD = regex.compile(
    rf"{UNSPACED}\p{{M}}*|[\p{{L}}\p{{N}}--{UNSPACED}][\p{{L}}\p{{M}}\p{{N}}--{UNSPACED}]*",
    regex.V1,
)
SENTENCE_END = regex.compile(
    r"""
    [.!?…؟۔] (?<! \b (?: Mrs? | Ms | Dr | Prof | St | vs | e\.g | i\.e ) \. ) ["'”’)]* (?= \s )
    | [。！？।॥።။។]
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
