"""The configuration of a corrector over a causal language model."""

from huggingface_hub.dataclasses import strict
from transformers import AutoConfig, PreTrainedConfig

from .configuration_corrector import CorrectorConfig


@strict
class CausalCorrectorConfig(CorrectorConfig):
    """
    Args:
        language_model: The causal model's configuration, with its `model_type`.
        vocab_size: The size of the character vocabulary.
        rephrases: Generate the target after the whole source. Otherwise tag each character from its left context.
    """

    model_type = "causal_corrector"

    language_model: dict | None = None
    vocab_size: int = 0
    rephrases: bool = True
    window_length: int = 126

    def get_language_model_config(self) -> PreTrainedConfig:
        return AutoConfig.for_model(**self.language_model or {"model_type": "gpt2"})

    @property
    def row_length(self) -> int:
        position_count = getattr(self.get_language_model_config(), "max_position_embeddings", None)
        if not position_count or position_count < 0:
            return self.window_length
        return min(self.window_length, (position_count - 3) // 2 if self.rephrases else position_count - 2)
