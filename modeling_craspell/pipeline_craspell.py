"""The `text2text` pipeline: it returns its input with the spelling errors corrected."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from functools import cached_property, lru_cache
from typing import Any

import torch
from transformers import Pipeline, PreTrainedTokenizerBase
from transformers.dynamic_module_utils import custom_object_save

from .modeling_corrector import CorrectorPreTrainedModel
from .quantization import build_inference_model, get_fastest_dtype
from .schema import (
    SUBSTITUTION_KINDS,
    Correction,
    apply_edits,
    validate_options,
)
from .text_corrector import CorrectionRequest, TextCorrector
from .tokenization_craspell import character_tokenizer
from .user_words import ConfusionList, TermMatcher

TASK = "text2text"
_CHUNK_CHARACTERS = 50_000  # how much of a stream is buffered and sorted by length
# A long list may be passed with every call, and indexing it takes as long as correcting a sentence.
_build_term_matcher, _build_confusion_list = lru_cache(maxsize=4)(TermMatcher), lru_cache(maxsize=4)(ConfusionList)


class CRASpellPipeline(Pipeline):
    """Corrects Chinese spelling. Only the characters within an edit change.

    ```python
    >>> corrector = pipeline("text2text")
    >>> corrector("今天天汽很好")[0]["generated_text"]
    '今天天气很好'
    ```

    With `dtype="auto"`, which is `pipeline()`'s default, the first call builds a copy of the encoder in the device's
    fastest precision.
    """

    _load_tokenizer: Any = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False  # type: ignore[assignment]

    model: CorrectorPreTrainedModel
    tokenizer: Any

    def __init__(
        self,
        model: CorrectorPreTrainedModel,
        tokenizer: PreTrainedTokenizerBase | None = None,
        dtype: str | torch.dtype | None = None,
        device: int | str | torch.device | None = None,
        **kwargs: Any,
    ) -> None:
        # Not `isinstance`: as remote code, the model and the pipeline may import separate copies of the base class.
        if not hasattr(model, "predict_candidates"):
            raise TypeError(f"`model` must be a CRASpell or ReLM model, but got {type(model).__name__}.")
        if tokenizer is None:
            raise ValueError(f"The {TASK} pipeline requires `tokenizer`, but got None.")
        if device is not None and torch.distributed.is_available() and torch.distributed.is_initialized():
            # In a process group, `Pipeline` ignores `device` and uses the model's.
            torch.nn.Module.to(model, "cpu" if device == -1 else device)
        kwargs |= {"tokenizer": character_tokenizer(tokenizer), "device": device}
        super().__init__(model, **kwargs)
        can_convert = dtype == "auto" and model.dtype == torch.float32 and hasattr(model, "bert")
        self.encoder_dtype = get_fastest_dtype(self.device) if can_convert else model.dtype

    @cached_property
    def _text_corrector(self) -> TextCorrector:
        if self.encoder_dtype == self.model.dtype:
            return TextCorrector(self.model.eval(), self.tokenizer)
        return TextCorrector(build_inference_model(self.model, self.encoder_dtype, self.tokenizer), self.tokenizer)

    def __getstate__(self) -> dict[str, Any]:
        # `Dataset.map` pickles its function, and prepacked weights cannot be pickled. They are rebuilt on use.
        return {name: value for name, value in vars(self).items() if name != "_text_corrector"}

    def save_pretrained(self, save_directory: str | os.PathLike, **kwargs: Any) -> None:
        """Save the model, the tokenizer and their code, so that `trust_remote_code=True` loads them anywhere."""
        self.model.save_pretrained(save_directory, **kwargs)
        self.tokenizer.save_pretrained(save_directory)
        custom_object_save(self.model, save_directory)
        config = copy.deepcopy(self.model.config)
        config.auto_map = {"AutoConfig": _get_class_reference(config), "AutoModel": _get_class_reference(self.model)}
        config.custom_pipelines = {TASK: {"impl": _get_class_reference(self), "pt": ["AutoModel"], "type": "text"}}
        config.save_pretrained(save_directory)

    def __call__(  # type: ignore[override]
        self, inputs: str | Iterable[str], batch_size: int | None = None, num_workers: int | None = None, **options: Any
    ) -> Any:
        """Correct a string, or each string of a list, a dataset column or a generator.

        Args:
            threshold: Edit when a replacement's score is above this. The default is the model's.
            kinds: Make only these kinds of edit, such as `["shape"]`.
            source: What produced the text, which selects the error model: "typing", "ocr" or "speech".
            punctuation: Also check punctuation.
            protect: Terms that are never changed.
            confusions: A mapping from forms that are always wrong to their replacements.
            progress: Called after each batch with the number of characters that it encoded for the first time.
            batch_size: The maximum number of windows in a batch. By default, batches are limited by their tokens.
            num_workers: Has no effect, since preprocessing needs no worker processes.

        Returns:
            A list with one `{"generated_text", "edits"}` for each text, or a lazy iterator of them if `inputs` has no
            length.
        """
        options = {**self._forward_params, **self._sanitize_parameters(**options)[1]}
        options["batch_size"] = self._batch_size if batch_size is None else batch_size
        self._validate_model_support(CorrectionRequest(**options))
        texts = _iterate_texts(inputs)
        if isinstance(inputs, Sized):
            return list(self._correct_texts(list(texts), options))  # an invalid item fails before any work is done
        return self._correct_texts(texts, options)

    def _sanitize_parameters(self, **given: Any) -> tuple[dict, dict, dict]:
        given.pop("local_files_only", None)  # `pipeline()` passes this loading option on
        if unknown := [name for name in given if name not in CorrectionRequest._fields]:
            raise TypeError(f"The {TASK} pipeline has no option {', '.join(unknown)}.")
        options = {name: value for name, value in given.items() if value is not None} | dict(validate_options(given))
        if (terms := options.get("protect")) is not None:
            if isinstance(terms, str | bytes) or not isinstance(terms, Iterable):
                raise TypeError(f"`protect` must be a list of terms, but got {terms!r}.")
            options["protect"] = _build_term_matcher(tuple(terms))
        if (confusions := options.get("confusions")) is not None:
            if not (isinstance(confusions, Mapping) and set(map(type, confusions.values())) <= {str}):
                raise TypeError("`confusions` must map each wrong form to its replacement, both strings.")
            options["confusions"] = _build_confusion_list(tuple(confusions.items()))
        return {}, options, {}

    def _validate_model_support(self, options: CorrectionRequest) -> None:
        """Reject the options that the model could only ignore."""
        sources = self.model.supported_sources
        if options.source not in ("typing", *sources):
            raise ValueError(f"`source={options.source!r}` requires an error model for it, which this model lacks.")
        if not sources and set(SUBSTITUTION_KINDS) - set(options.kinds):
            raise ValueError(f"`kinds={list(options.kinds)}` requires an error model, which this model lacks.")

    def _correct_texts(self, texts: Iterable[str], options: dict[str, Any]) -> Iterator[Correction]:
        for chunk in _split_into_chunks(texts):
            yield from self.postprocess(self._forward(self.preprocess(chunk), **options))

    def preprocess(self, input_: Any, **_: Any) -> dict[str, Any]:
        return {"texts": list(_iterate_texts(input_))}

    def _forward(self, input_tensors: Any, **given: Any) -> Any:
        options, texts = CorrectionRequest(**given), input_tensors["texts"]
        return {"texts": texts, "edits": self._text_corrector.find_edits(texts, options)}

    def postprocess(self, model_outputs: Any, **_: Any) -> list[Correction]:
        pairs = zip(model_outputs["texts"], model_outputs["edits"], strict=True)
        return [Correction(generated_text=apply_edits(text, edits), edits=edits) for text, edits in pairs]


def _get_class_reference(instance: object) -> str:
    return f"{type(instance).__module__.rpartition('.')[2]}.{type(instance).__name__}"


def _iterate_texts(inputs: Any) -> Iterator[str]:
    # A mapping or a data frame would yield its keys. `KeyDataset` has no `__iter__`.
    is_table = isinstance(inputs, Mapping) or hasattr(inputs, "columns")
    is_iterable = isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")
    if is_table or isinstance(inputs, bytes | bytearray) or not is_iterable:
        raise TypeError(f"`inputs` must be a string or an iterable of strings, but index 0 is {type(inputs).__name__}.")
    return map(_require_string, enumerate([inputs] if isinstance(inputs, str) else inputs))


def _require_string(item: tuple[int, object]) -> str:
    index, text = item
    if not isinstance(text, str):
        raise TypeError(f"`inputs` must hold strings, but index {index} is {type(text).__name__}.")
    return text


def _split_into_chunks(texts: Iterable[str]) -> Iterator[list[str]]:
    chunk, size = [], 0
    try:
        for text in texts:
            chunk.append(text)
            size += len(text) + 1
            if size >= _CHUNK_CHARACTERS:
                yield chunk
                chunk, size = [], 0
    except Exception:
        # A generator cannot yield these texts again, so their results come before the error.
        yield chunk
        raise
    yield chunk
