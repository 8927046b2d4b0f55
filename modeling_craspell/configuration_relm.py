"""ReLM's configuration."""

from huggingface_hub.dataclasses import strict

from .configuration_corrector import BertCorrectorConfig


@strict
class ReLMConfig(BertCorrectorConfig):
    """The defaults give the model of Liu, Wu and Zhao (2024), without prompts.

    Args:
        prompt_length: The number of learned vectors before the source, and again instead of the middle `[SEP]`.
        aligned_slots: Give each slot the position of its source character, and token type 1. In the paper, slots
            continue the positions, so the model must first learn an offset that depends on the sentence's length.
    """

    model_type = "relm"

    prompt_length: int = 0
    aligned_slots: bool = False
    source_mask_rate: float | int = 0.3
    window_length: int = 126

    @property
    def row_length(self) -> int:
        # Each source character needs a position, and so does its slot.
        return min(self.window_length, (self.max_position_embeddings - 3) // 2 - self.prompt_length)
