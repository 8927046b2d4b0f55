"""The trainers' base class: reproducible noise, exact means over a step, evaluation and LoRA checkpoints."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import torch
from accelerate.utils import gather_object
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedTokenizerBase, Trainer, TrainingArguments
from transformers.trainer_pt_utils import AcceleratorConfig
from transformers.utils import CONFIG_NAME, ModelOutput

from modeling_craspell import CorrectorPreTrainedModel
from modeling_craspell.candidates import LOG_ZERO
from modeling_craspell.configuration_corrector import CorrectorConfig
from modeling_craspell.eval.metrics import MetricAccumulator
from modeling_craspell.packed_encoder import IGNORE_INDEX
from modeling_craspell.schema import HAN

from ..arguments import CRASpellTrainingArguments
from ..data.collator import Batch, PairCollator
from ..lora import has_lora, restore_delta, save_delta

SPELLING = "spelling"


def mask_source(input_ids: Tensor, labels: Tensor, config: CorrectorConfig) -> Tensor:
    """ReLM's auxiliary masking, and masked fine-tuning's."""
    is_correct, is_character = labels == input_ids, labels != IGNORE_INDEX
    eligible_masks = {"correct": is_correct, "typos": is_character & ~is_correct, "any": is_character}
    is_sampled = torch.rand(input_ids.shape) < config.source_mask_rate
    return input_ids.masked_fill(eligible_masks[config.source_mask_mode] & is_sampled, config.mask_token_id)


def apply_label_smoothing(losses: Tensor, log_probs: Tensor | None, labels: Tensor, factor: float) -> Tensor:
    """Mix (batch, length) cross-entropy `losses` with those of a uniform target over each position's candidates."""
    if not factor or log_probs is None:
        return losses
    is_candidate = log_probs > LOG_ZERO / 2
    uniform_losses = -(log_probs * is_candidate).sum(-1) / is_candidate.sum(-1)
    has_target = (labels != IGNORE_INDEX) & is_candidate.gather(-1, labels.clamp(min=0)[..., None])[..., 0]
    return torch.where(has_target, torch.lerp(losses, uniform_losses, factor), losses)


class CorrectionTrainer[Model: CorrectorPreTrainedModel, Output: ModelOutput](Trainer):
    """Minimizes the mean of each task's mean loss. A subclass gives the terms of the spelling task's.

    Means are over all of an optimizer step, across accumulated batches and processes, and a row's noise depends only on
    the seed, the step and the row. So however a step is divided, its gradient is that of one large batch, dropout
    aside. Each term is logged as `NAME_loss`, and the terms add up to `loss`. Evaluation draws no noise.

    Datasets need the columns `source` and `target`, and `processing_class` is a character tokenizer.
    """

    model: Model
    processing_class: PreTrainedTokenizerBase
    loss_is_scaled_for_ga = True

    def __init__(
        self,
        model: Model,
        args: TrainingArguments | None = None,
        *,
        processing_class: PreTrainedTokenizerBase,
        **kwargs: Any,
    ) -> None:
        args = args or CRASpellTrainingArguments()
        if getattr(args, "consistency_weight", None) is not None and not hasattr(model.config, "consistency_weight"):
            raise ValueError(f"`consistency_weight` requires a CRASpell model, but got {type(model).__name__}.")
        args.remove_unused_columns = False  # the collator reads the text columns
        # Dispatching requires all processes' batches to have the same width.
        cast(AcceleratorConfig, args.accelerator_config).dispatch_batches = False
        kwargs.setdefault("data_collator", PairCollator(processing_class, getattr(model.config, "tasks", None)))
        kwargs.setdefault("compute_metrics", MetricAccumulator())
        super().__init__(model, args, processing_class=processing_class, **kwargs)
        self._term_sums: dict[str, Tensor | float] = defaultdict(float)
        self._first_unlogged_step: int | None = None
        vocabulary = processing_class.get_vocab()
        self._han_ids = torch.tensor([vocabulary[token] for token in filter(HAN.fullmatch, vocabulary)])

    def _sum_loss_terms(self, outputs: Output, inputs: Batch) -> dict[str, Tensor]:
        raise NotImplementedError

    def _smooth_losses(self, losses: Tensor, outputs: Output, inputs: Batch) -> Tensor:
        return apply_label_smoothing(losses, outputs.get("logits"), inputs["labels"], self.args.label_smoothing_factor)

    def _count_targets(self, inputs: Batch) -> Tensor:
        """Return the divisor of the spelling terms."""
        return (inputs["labels"] != IGNORE_INDEX).sum()

    def _add_noise(self, input_ids: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Return the model's inputs for a batch of one row."""
        return {"input_ids": mask_source(input_ids, labels, self.model.config)}

    def add_batch_noise(self, inputs: Batch) -> Batch:
        """Return the batch with this step's noise."""
        if "input_ids" not in inputs:
            return inputs
        input_ids, labels, lengths = inputs["input_ids"].cpu(), inputs["labels"].cpu(), inputs["attention_mask"].sum(1)
        padded: dict[str, Tensor] = defaultdict(input_ids.clone)
        with torch.random.fork_rng(devices=[]):
            for row, length in enumerate(lengths.tolist()):
                index = slice(row, row + 1), slice(length)
                seed_key = [self.args.seed, self.state.global_step, input_ids[index].tolist()]
                torch.default_generator.manual_seed(zlib.crc32(str(seed_key).encode()))
                for name, values in self._add_noise(input_ids[index], labels[index]).items():
                    padded[name][index] = values
        return {**inputs, **{name: tensor.to(inputs["labels"].device) for name, tensor in padded.items()}}

    def get_batch_samples(
        self, epoch_iterator: Iterator, num_batches: int, device: torch.device
    ) -> tuple[list, Tensor]:
        """Return a step's batches with their noise and, instead of one item count, one for each task."""
        batches = [self.add_batch_noise(batch) for _, batch in zip(range(num_batches), epoch_iterator, strict=False)]
        counts = self._count_items(batches).to(device)
        # Gradients are averaged over processes, so each divides by the mean count.
        return batches, self.accelerator.reduce(counts, "mean") if self.args.average_tokens_across_devices else counts

    @property
    def _task_names(self) -> list[str]:
        return [SPELLING, *(getattr(self.model.config, "tasks", None) or ())]

    def _count_items(self, batches: list[Batch]) -> Tensor:
        counts: Counter[str] = Counter()
        for batch in batches:
            counts[SPELLING] += int(self._count_targets(batch)) if "input_ids" in batch else 0
            counts.update({name: len(rows["answers"]) for name, rows in batch.get("tasks", {}).items()})
        return torch.tensor([float(counts[name]) for name in self._task_names])

    def compute_loss(
        self,
        model: nn.Module,
        inputs: Batch,
        return_outputs: bool = False,
        num_items_in_batch: Tensor | int | None = None,
    ) -> Tensor | tuple[Tensor, Output]:
        counts = num_items_in_batch
        if not isinstance(counts, Tensor):  # not called from the training loop
            inputs = self.add_batch_noise(inputs) if model.training else inputs
            counts = self._count_items([inputs])
        divisors = dict(zip(self._task_names, (counts * counts.count_nonzero()).clamp(min=1e-9).tolist(), strict=True))
        smoothing = self.args.label_smoothing_factor
        outputs = model(**inputs, output_logits=smoothing > 0)  # one call for all tasks, as DDP requires

        terms = self._sum_loss_terms(outputs, inputs) if "input_ids" in inputs else {}
        means = {name: total / divisors[SPELLING] for name, total in terms.items()}
        for name, rows in inputs.get("tasks", {}).items():
            total = functional.cross_entropy(
                outputs["task_logits"][name], rows["answers"], reduction="sum", label_smoothing=smoothing
            )
            means[name] = total / divisors[name]
        if model.training:
            self._record_terms(means)
        loss = torch.stack(list(means.values())).sum()
        return (loss, outputs) if return_outputs else loss

    @torch.no_grad()
    def prediction_step(
        self, model: nn.Module, inputs: Batch, prediction_loss_only: bool, ignore_keys: list[str] | None = None
    ) -> tuple[Any, Any, Any]:
        """Predict (output ids, input ids), or one task's classes. The pipeline's rules on text do not apply."""
        inputs = self._prepare_inputs(inputs)
        with self.compute_loss_context_manager():
            loss, outputs = self.compute_loss(model, inputs, return_outputs=True)
        if prediction_loss_only:
            return loss, None, None
        if "input_ids" not in inputs:
            [(name, rows)] = inputs["tasks"].items()
            return loss, outputs["task_logits"][name].argmax(1), rows["answers"]

        input_ids = inputs["input_ids"]
        with self.accelerator.autocast():
            editable_mask = torch.isin(input_ids, self._han_ids.to(input_ids.device))
            predictions = self.model.predict_candidates(
                input_ids, inputs["attention_mask"], editable_mask, top_k=1, length_edits=False
            )
        is_edit = predictions.is_accepted[:, 0]
        output_ids = input_ids.index_put(
            (predictions.rows[is_edit], predictions.positions[is_edit]),
            predictions.token_ids[is_edit, 0].to(input_ids.dtype),
        )
        return loss, (output_ids, input_ids), inputs["labels"]

    def _record_terms(self, means: dict[str, Tensor]) -> None:
        if self._first_unlogged_step is None:
            self._first_unlogged_step = self.state.global_step
        for name, mean in means.items():
            self._term_sums[name] += mean.detach()

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs and self._first_unlogged_step is not None:
            steps = self.state.global_step - self._first_unlogged_step
            # A process may have seen no row of some task, so they exchange names as well as sums.
            processes = gather_object([{name: float(total) for name, total in self._term_sums.items()}])
            for name in dict.fromkeys(name for sums in processes for name in sums):
                logs[f"{name}_loss"] = sum(sums.get(name, 0) for sums in processes) / len(processes) / steps
            self._term_sums.clear()
            self._first_unlogged_step = None
        super().log(logs, start_time)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """With LoRA, save a delta directory, which is small and loads like any other model."""
        model: nn.Module = self.model
        if not has_lora(model):
            super().save_model(output_dir, _internal_call)
            return
        if self.args.should_save:
            directory = Path(output_dir or self.args.output_dir or ".")
            save_delta(model, directory)
            self.processing_class.save_pretrained(directory)
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub(commit_message="Model save")

    # `Trainer` has no public hook for loading, and reads neither deltas nor legacy parameter names.

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: nn.Module | None = None) -> None:
        if has_lora(self.model):
            restore_delta(self.model, Path(resume_from_checkpoint))
        elif self.is_fsdp_enabled:
            super()._load_from_checkpoint(resume_from_checkpoint, model)
        else:
            # A checkpoint keeps its base's legacy names, such as LayerNorm.gamma, which only `from_pretrained` maps.
            saved = type(self.model).from_pretrained(resume_from_checkpoint, local_files_only=True)
            # Text tables are never trained, and a checkpoint lacks them if its base gained them after it was saved.
            tables = {name: table for name, table in self.model.named_buffers() if name.startswith("text_tables.")}
            self.model.load_state_dict(tables | saved.state_dict())

    def _load_best_model(self) -> None:
        best = self.state.best_model_checkpoint
        if best and Path(best, CONFIG_NAME).is_file() and not (self.is_fsdp_enabled or self.is_deepspeed_enabled):
            self._load_from_checkpoint(best)
        else:
            super()._load_best_model()
