"""Chinese spelling correction for Transformers. Importing registers the configs, the models and the task."""

import logging
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_causal import CausalCorrectorConfig
from .configuration_craspell import CRASpellConfig
from .configuration_relm import ReLMConfig
from .modeling_causal import CausalLMForCorrection
from .modeling_corrector import CorrectorPreTrainedModel
from .modeling_craspell import CRASpellForCorrection
from .modeling_relm import ReLMForCorrection
from .pipeline_craspell import TASK, CRASpellPipeline
from .tokenization_craspell import character_tokenizer

if TYPE_CHECKING:
    from datasets import Features

__all__ = [
    "DEFAULT_MODEL",
    "MODEL_CLASSES",
    "TASK",
    "CRASpellConfig",
    "CRASpellForCorrection",
    "CRASpellPipeline",
    "CausalCorrectorConfig",
    "CausalLMForCorrection",
    "CorrectorPreTrainedModel",
    "ReLMConfig",
    "ReLMForCorrection",
    "character_tokenizer",
    "get_correction_features",
]
__version__ = version("craspell")

DEFAULT_MODEL = str(Path(__file__).parent / "default")

MODEL_CLASSES: dict[str, type[CorrectorPreTrainedModel]] = {
    CRASpellConfig.model_type: CRASpellForCorrection,
    ReLMConfig.model_type: ReLMForCorrection,
    CausalCorrectorConfig.model_type: CausalLMForCorrection,
}


def get_correction_features() -> Features:
    """The `datasets.Features` of a pipeline result, which `Dataset.map` cannot infer from a batch with no edits."""
    from datasets import Features, List, Value

    string, integer = Value("string"), Value("int64")
    alternative = {"replacement": string, "score": Value("float64")}
    edit = {"start": integer, "end": integer, "original": string, **alternative, "kind": string, "message": string}
    return Features({"generated_text": string, "edits": List(edit | {"alternatives": List(alternative)})})


for _model_type, _model_class in MODEL_CLASSES.items():
    AutoConfig.register(_model_type, _model_class.config_class)
    AutoModel.register(_model_class.config_class, _model_class)
PIPELINE_REGISTRY.register_pipeline(
    TASK, pipeline_class=CRASpellPipeline, pt_model=AutoModel, default={"model": (DEFAULT_MODEL, "main")}, type="text"
)
# That warning is about unpinned Hub revisions. The package's version pins its default model.
logging.getLogger("transformers.pipelines").addFilter(
    lambda record: not record.getMessage().startswith(f"No model was supplied, defaulted to {DEFAULT_MODEL} ")
)
