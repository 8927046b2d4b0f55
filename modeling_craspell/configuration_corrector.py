"""The configuration that all correctors share."""

from typing import Any

from huggingface_hub.dataclasses import strict
from transformers import BertConfig, PreTrainedConfig
from transformers.dynamic_module_utils import TRANSFORMERS_DYNAMIC_MODULE_NAME


@strict
class CorrectorConfig(PreTrainedConfig):
    """
    Decoding arguments, which apply in prediction and never in the loss:
        threshold: A candidate becomes an edit if its score is above this. `None` is the papers' argmax.
        score_temperature: Divides a candidate's log-odds to give its score.
        rounds: The maximum number of times that the pipeline encodes a window, each time with the edits so far.
        round_reach: A window is encoded again if it has a detected position within this radius of an edit, or, with
            0, if it has any edit.
        keep_pronouns: Never replace 他, 她 and 它, or 你, 妳 and 您, by one another. The papers score such edits.

    Input arguments:
        window_length: The maximum number of characters in a row, in the pipeline and in the trainer.
        mask_token_id: The id of `[MASK]`.
        source_mask_rate: In training, the probability that a source character is masked.
        source_mask_mode: Which characters may be masked: `"correct"`, `"typos"` or `"any"`.
    """

    threshold: float | int | None = None
    score_temperature: float | int = 1.0
    rounds: int = 1
    round_reach: int = 0
    keep_pronouns: bool = True

    window_length: int = 178
    mask_token_id: int = 103
    source_mask_rate: float | int = 0.0
    source_mask_mode: str = "correct"

    def __post_init__(self, **kwargs: Any) -> None:
        # Transformers prefers installed model classes to an export's, but would pair them with the export's pipeline,
        # which may be of another version.
        if not type(self).__module__.startswith(TRANSFORMERS_DYNAMIC_MODULE_NAME):
            kwargs.pop("custom_pipelines", None)
            kwargs.pop("auto_map", None)
        super().__post_init__(**kwargs)

    @property
    def row_length(self) -> int:
        """`window_length`, limited to what the model's position embeddings allow."""
        return self.window_length

    def validate_corrector(self) -> None:
        self._require_one_of("source_mask_mode", "correct", "typos", "any")
        if self.score_temperature <= 0:
            raise ValueError(f"`score_temperature` must be above 0, but got {self.score_temperature}")
        if self.rounds < 1:
            raise ValueError(f"`rounds` must be at least 1, but got {self.rounds}")

    def _require_one_of(self, name: str, *values: str) -> None:
        if getattr(self, name) not in values:
            raise ValueError(f"`{name}` must be {' or '.join(map(repr, values))}, but got {getattr(self, name)!r}")


@strict
class BertCorrectorConfig(CorrectorConfig, BertConfig):
    """
    Args:
        tasks: Classification tasks that are trained with spelling correction, by name. See `TaskHeads`.
        delta_base: In a delta directory, the checkpoint that the delta is added to.
        delta_base_revision: That checkpoint's Hub revision.
        delta_base_digest: If that checkpoint is also a delta directory, the SHA-256 of its `delta.safetensors`.
        delta_scale: Multiplies the delta's low-rank update.
    """

    vocab_size: int = 21128
    tasks: dict | None = None

    delta_base: str | None = None
    delta_base_revision: str | None = None
    delta_base_digest: str | None = None
    delta_scale: float | int = 1.0
