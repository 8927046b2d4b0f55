"""Turns a BERT vocabulary into a tokenizer that gives exactly one id per character."""

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

# Common marks that Chinese BERT vocabularies lack, and the nearest that they have.
_FALLBACK_MARKS = {"“": "「", "”": "」", "‘": "『", "’": "』", "…": "⋯", "—": "─", "–": "-"}
_SPECIAL_TOKENS = ("unk_token", "cls_token", "sep_token", "pad_token", "mask_token")


def character_tokenizer(source: PreTrainedTokenizerBase) -> PreTrainedTokenizerFast:
    """Keep the ids of the tokenizer `source`, but never merge or drop characters, or parse special tokens."""
    vocabulary = source.get_vocab()
    special_tokens = {role: getattr(source, role) for role in _SPECIAL_TOKENS}
    fallbacks = {mark: known for mark, known in _FALLBACK_MARKS.items() if mark not in vocabulary}
    fallbacks["İ"] = "i"  # the one letter whose lower case is two code points

    backend = Tokenizer(models.WordLevel(vocabulary, unk_token=source.unk_token))
    backend.normalizer = normalizers.Sequence(
        [*(normalizers.Replace(mark, known) for mark, known in fallbacks.items()), normalizers.Lowercase()]
    )
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), "isolated")
    backend.post_processor = processors.TemplateProcessing(
        single=f"{source.cls_token} $A {source.sep_token}",
        special_tokens=[(source.cls_token, source.cls_token_id), (source.sep_token, source.sep_token_id)],
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        split_special_tokens=True,
        model_max_length=source.model_max_length,
        model_input_names=["input_ids", "attention_mask"],
        **special_tokens,
    )
