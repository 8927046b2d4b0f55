"""The base classes of the correctors, and the blocks that CRASpell and ReLM share."""

import os
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from transformers import BertModel, BertPreTrainedModel, PreTrainedModel
from transformers.models.bert.modeling_bert import BertOnlyMLMHead

from .candidates import CandidateScores, DecisionRule, HintBatch, PredictionRequest, Predictions
from .configuration_corrector import BertCorrectorConfig, CorrectorConfig
from .delta_loading import find_delta_directory, load_delta_directory
from .packed_encoder import EncoderOutput, encode_tokens, scatter_to_padded
from .schema import Source

TOP_K = 4  # an edit and its alternatives
TaskBatches = Mapping[str, Mapping[str, Tensor]]


class PromptEncoder(nn.Module):
    """ReLM's learned prompt: an embedding table, a two-layer BiLSTM, then Linear, ReLU, Linear."""

    def __init__(self, length: int, size: int) -> None:
        super().__init__()
        self.table = nn.Embedding(length, size)
        self.lstm = nn.LSTM(size, size, num_layers=2, bidirectional=True, batch_first=True)
        self.mlp = nn.Sequential(nn.Linear(2 * size, size), nn.ReLU(), nn.Linear(size, size))

    def forward(self, inputs_embeds: Tensor, is_prompt: Tensor) -> Tensor:
        """Return `inputs_embeds` with the prompt at each row's `is_prompt` positions."""
        with torch.autocast(inputs_embeds.device.type, enabled=False):  # few CPUs have an LSTM in bfloat16
            vectors = self.mlp(self.lstm(self.table.weight[None])[0][0]).to(inputs_embeds.dtype)
        return inputs_embeds.masked_scatter(is_prompt[..., None], vectors.repeat(len(inputs_embeds), 1))


class TaskHeads(nn.Module):
    """Classification heads for ReLM's multi-task learning and linear probes. Each of `config.tasks` has:

    - `label_words`: the token ids of each class's word. A row has as many `[MASK]`s as a word has tokens.
    - `head`: `"mlm"` scores the words with the masked-LM head, `"probe"` with a new linear layer at the masks, and
      `"cls"` is a new linear layer on `[CLS]`.
    - `prompt_length`: the number of learned vectors before the masks.
    """

    def __init__(self, config: BertCorrectorConfig) -> None:
        super().__init__()
        self.tasks = config.tasks or {}
        self.prompts, self.linears = nn.ModuleDict(), nn.ModuleDict()
        for name, task in self.tasks.items():
            if task["prompt_length"]:
                self.prompts[name] = PromptEncoder(task["prompt_length"], config.hidden_size)
            if task["head"] != "mlm":
                # In the paper's layer over the whole vocabulary, only the rows of the label words get gradients.
                token_ids = {token_id for word in task["label_words"] for token_id in word}
                output_size = len(task["label_words"]) if task["head"] == "cls" else len(token_ids)
                self.linears[name] = nn.Linear(config.hidden_size, output_size)

    def forward(self, model: BertCorrectorPreTrainedModel, batches: TaskBatches) -> dict[str, Tensor]:
        """Return each task's (batch, classes) logits."""
        return {name: self._compute_logits(model, name, batch).float() for name, batch in batches.items()}

    def _compute_logits(self, model: BertCorrectorPreTrainedModel, name: str, batch: Mapping[str, Tensor]) -> Tensor:
        task, input_ids = self.tasks[name], batch["input_ids"]
        embeds = model.get_input_embeddings()(input_ids)
        if name in self.prompts:
            embeds = self.prompts[name](embeds, batch["is_prompt"].bool())
        encoded = encode_tokens(
            model.bert, input_ids, batch["attention_mask"].bool(), False, embeds, batch["token_type_ids"]
        )
        hidden, packing = encoded.last_hidden_state.to(embeds.dtype), encoded.packing
        if task["head"] == "cls":
            return self.linears[name](hidden[packing.columns == 0])

        mask_states = hidden[packing.pack(input_ids) == model.config.mask_token_id].unflatten(0, (len(input_ids), -1))
        label_words = torch.tensor(task["label_words"], device=input_ids.device)
        if task["head"] == "mlm":
            scores, columns = model.cls(mask_states), label_words
        else:
            scores, columns = self.linears[name](mask_states), label_words.unique(return_inverse=True)[1]
        # A word's score is the sum over its tokens. The released code multiplies, so two negatives score high.
        return scores.gather(2, columns.T.expand(len(input_ids), -1, -1)).sum(1)


class CorrectorPreTrainedModel(PreTrainedModel):
    """A model that takes `[CLS] source [SEP]`, one token per character, and predicts replacements."""

    config_class: type[CorrectorConfig] = CorrectorConfig
    config: CorrectorConfig

    @property
    def supported_sources(self) -> tuple[Source, ...]:
        """The sources that the model has an error model for. Without any, it cannot tell an edit's kind either."""
        return ()

    def predict_candidates(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        editable_mask: Tensor,
        threshold: float | None = None,
        top_k: int = TOP_K,
        source: Source = "typing",
        length_edits: bool = True,
        hints: HintBatch | None = None,
    ) -> Predictions:
        """Score replacements and decide on them. The pipeline, the trainer and the ONNX graph all call this.

        Args:
            editable_mask: (batch, length): the tokens that may be replaced.
            threshold: Overrides `config.threshold`.
            top_k: The number of replacements to return for each detected position.
            source: What produced the text, which selects the error model.
            length_edits: Whether to predict length errors, if the model can.
            hints: Replacements that word knowledge proposes, for a model with `text_tables`.
        """
        rule = DecisionRule(self.config.threshold if threshold is None else threshold, self.config.score_temperature)
        inputs = input_ids, attention_mask.bool(), editable_mask
        request = PredictionRequest(*inputs, rule.min_probability, top_k, source, length_edits, hints)
        return rule.apply(self._score_candidates(request), top_k)

    def _score_candidates(self, request: PredictionRequest) -> CandidateScores:
        raise NotImplementedError

    def score_masked_tokens(self, input_ids: Tensor, attention_mask: Tensor, is_masked: Tensor) -> Tensor:
        """Mask the tokens at `is_masked`, and return each row's sum of their log-probabilities."""
        raise NotImplementedError

    def _resolve_inputs(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None,
        inputs_embeds: Tensor | None,
        output_attentions: bool | None,
    ) -> tuple[Tensor, Tensor]:
        """Return the source ids, which for `inputs_embeds` alone are those of the nearest embeddings, and the mask."""
        if output_attentions:
            raise ValueError("`output_attentions=True` is not supported: the packed encoder keeps no attention weights")
        if input_ids is None:
            if inputs_embeds is None:
                raise ValueError("`input_ids` or `inputs_embeds` is required, but got neither")
            embeddings = self.get_input_embeddings().get_parameter("weight")
            input_ids = torch.cdist(inputs_embeds.detach().float(), embeddings.detach().float()[None]).argmin(-1)
        return input_ids, (torch.ones_like(input_ids) if attention_mask is None else attention_mask).bool()


class BertCorrectorPreTrainedModel(CorrectorPreTrainedModel, BertPreTrainedModel):
    config: BertCorrectorConfig
    bert: BertModel
    cls: BertOnlyMLMHead
    supports_gradient_checkpointing = False
    _supports_flash_attn = _supports_flex_attn = _supports_attention_backend = False
    _keys_to_ignore_on_load_unexpected = [r"pooler\.", r"^cls\.", r"^task_heads\."]

    def _add_masked_lm_head(self) -> None:
        self.cls = BertOnlyMLMHead(self.config)
        self._tied_weights_keys = {
            "cls.predictions.decoder.weight": "bert.embeddings.word_embeddings.weight",
            "cls.predictions.decoder.bias": "cls.predictions.bias",
        }

    def _initialize_from_base(self, missing_keys: set[str]) -> None:
        """Initialize those of `missing_keys` that start from loaded weights, not from random ones."""

    def _pad_hidden_states(self, encoded: EncoderOutput, requested: bool | None) -> tuple[Tensor, ...] | None:
        if not (self.config.output_hidden_states if requested is None else requested):
            return None
        return tuple(scatter_to_padded(hidden, encoded.packing.mask) for hidden in encoded.hidden_states)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike | None, *args: Any, **kwargs: Any) -> Any:
        """Load a full checkpoint, a delta directory, or a plain BERT to train from."""
        output_loading_info = kwargs.pop("output_loading_info", False)
        if directory := find_delta_directory(pretrained_model_name_or_path, kwargs):
            model, info = load_delta_directory(cls, directory, **kwargs)
        else:
            loaded: Any = super().from_pretrained(
                pretrained_model_name_or_path, *args, output_loading_info=True, **kwargs
            )
            model, info = loaded
            model._initialize_from_base(set(info["missing_keys"]))
        return (model, info) if output_loading_info else model
