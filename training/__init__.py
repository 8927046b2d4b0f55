"""Training. Run it with `accelerate launch -m modeling_craspell.training`."""

from .arguments import CRASpellTrainingArguments
from .data.collator import PairCollator
from .data.pair_datasets import build_dataset
from .trainers.craspell_trainer import CRASpellTrainer
from .trainers.relm_trainers import CausalTrainer, ReLMTrainer

__all__ = [
    "CRASpellTrainer",
    "CRASpellTrainingArguments",
    "CausalTrainer",
    "PairCollator",
    "ReLMTrainer",
    "build_dataset",
]
