"""The Trainer for CRASpell's loss."""

from torch import Tensor
from transformers import PreTrainedTokenizerBase, TrainingArguments

from modeling_craspell.modeling_craspell import CRASpellForCorrection, CRASpellOutput
from modeling_craspell.packed_encoder import IGNORE_INDEX

from ..data.collator import Batch
from ..data.confusion_sets import ConfusionSets
from ..tables.error_table import ErrorTable
from .base_trainer import CorrectionTrainer


def compute_consistency_weights(input_ids: Tensor, noised_input_ids: Tensor, labels: Tensor, alpha: float) -> Tensor:
    """α_i: α at each character that the noise did not change, and 0 elsewhere, since noise is never a target."""
    return alpha * ((noised_input_ids == input_ids) & (labels != IGNORE_INDEX))


class CRASpellTrainer(CorrectionTrainer[CRASpellForCorrection, CRASpellOutput]):
    """Minimizes the mean over characters of (1 − α_i)·C_i + α_i·KL_i, plus the losses of the other heads.

    An empty error model is filled from the default model's. Without `confusions`, the noise head's sets come from the
    error model.
    """

    def __init__(
        self,
        model: CRASpellForCorrection,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        confusions: ConfusionSets | None = None,
        **kwargs: TrainingArguments | None,
    ) -> None:
        config, vocabulary = model.config, processing_class.get_vocab()
        if (consistency_weight := getattr(args, "consistency_weight", None)) is not None:
            config.consistency_weight = consistency_weight
        if config.error_model and not config.error_model_characters:
            ErrorTable.from_model(model, processing_class).install(model, vocabulary)
        if (config.consistency_weight or config.train_on_noise) and (confusions or not model.noise_head.any_token):
            confusions = confusions or ConfusionSets.from_table(ErrorTable.from_model(model, processing_class))
            any_token = sorted(set(vocabulary.values()) - set(processing_class.all_special_ids))
            sound_alikes, look_alikes = confusions.convert_to_ids(vocabulary)
            model.noise_head.set_confusions(sound_alikes, look_alikes, any_token)
        super().__init__(model, args, processing_class=processing_class, **kwargs)

    def _add_noise(self, input_ids: Tensor, labels: Tensor) -> dict[str, Tensor]:
        config = self.model.config
        masked = super()._add_noise(input_ids, labels)["input_ids"]
        if not (config.consistency_weight or config.train_on_noise):
            return {"input_ids": masked}
        # The noise is drawn around the real typos, not around the masks.
        noised = self.model.noise_head(input_ids, labels).where(masked == input_ids, masked)
        return {"input_ids": noised} if config.train_on_noise else {"input_ids": masked, "noised_input_ids": noised}

    def _sum_loss_terms(self, outputs: CRASpellOutput, inputs: Batch) -> dict[str, Tensor]:
        terms = {"correction": self._smooth_losses(outputs["correction_losses"], outputs, inputs)}
        if (noised := inputs.get("noised_input_ids")) is not None:
            alpha = self.model.config.consistency_weight
            weights = compute_consistency_weights(inputs["input_ids"], noised, inputs["labels"], alpha)
            terms = {"correction": (1 - weights) * terms["correction"], "consistency": weights * outputs["divergences"]}
        if self.model.config.second_look:
            terms |= {"slot": outputs["slot_losses"], "gate": outputs["gate_losses"]}
        if outputs.length_losses is not None:
            terms["length"] = outputs.length_losses
        return {name: losses.sum() for name, losses in terms.items()}
