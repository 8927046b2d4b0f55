"""The Trainers for the models of the ReLM paper."""

from torch import Tensor

from modeling_craspell.modeling_causal import CausalCorrectorOutput, CausalLMForCorrection
from modeling_craspell.modeling_relm import ReLMForCorrection, ReLMOutput

from ..data.collator import Batch
from .base_trainer import CorrectionTrainer


class ReLMTrainer(CorrectionTrainer[ReLMForCorrection, ReLMOutput]):
    """Minimizes the mean cross-entropy over all slots and all masked source characters."""

    def _count_targets(self, inputs: Batch) -> Tensor:
        return super()._count_targets(inputs) + (inputs["input_ids"] == self.model.config.mask_token_id).sum()

    def _sum_loss_terms(self, outputs: ReLMOutput, inputs: Batch) -> dict[str, Tensor]:
        slot_losses = self._smooth_losses(outputs["slot_losses"], outputs, inputs)
        return {"slot": slot_losses.sum(), "source": outputs["source_losses"].sum()}


class CausalTrainer(CorrectionTrainer[CausalLMForCorrection, CausalCorrectorOutput]):
    """Minimizes the mean cross-entropy over the target characters and, in rephrasing, each closing [SEP]."""

    def _count_targets(self, inputs: Batch) -> Tensor:
        return super()._count_targets(inputs) + self.model.config.rephrases * len(inputs["labels"])

    def _sum_loss_terms(self, outputs: CausalCorrectorOutput, inputs: Batch) -> dict[str, Tensor]:
        return {"correction": self._smooth_losses(outputs["losses"], outputs, inputs).sum()}
