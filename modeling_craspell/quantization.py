"""Builds a faster copy of a model for inference: int8 on CPUs, and bfloat16 on GPUs that have it."""

import copy
import os
from functools import cache, partial
from itertools import chain

import torch
from torch import Tensor, nn
from transformers import BertModel, PreTrainedModel, PreTrainedTokenizerBase
from transformers.models.bert.modeling_bert import BertLayer

from .packed_encoder import Attention, encode_tokens

_MAX_LEVEL = 255
_MIN_GELU, _GELU_ZERO_POINT = -0.171, 16
# Varied text gives the range of each layer's inputs.
_CALIBRATION_TEXTS = (
    "上周末我们坐火车去看望外婆，她说院子里的桃树已经开花了。据报导，该市2021年新建了三所医院和一条地铁线路。",
    "孩子咳嗽发烧吃阿莫西淋管用吗",
    "“哈哈，真的假的？！”他愣了一下……（见图3）：用 Python 读取《合同》第12.5条、附件B；😀 违约金为8%",
    "這家餐廳的牛肉麵很好喫，我們以經來過兩次了。",
    "好",
)
_CALIBRATION_MASK_INTERVAL = 17


def _has_instructions(*names: str) -> bool:
    """Whether the CPU has one of these successors of AVX2, and oneDNN is allowed to use it."""
    is_limited = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() == "AVX2"
    capabilities = torch.cpu.get_capabilities()
    return torch.backends.mkldnn.is_available() and not is_limited and any(capabilities.get(name) for name in names)


def has_cpu_bf16() -> bool:
    return _has_instructions("avx512_bf16", "amx_bf16")


@cache
def get_max_weight_level() -> int:
    # On x86 without VNNI, two products of 255 · weight are added in 16 bits, so 8-bit weights could overflow.
    return 127 if _has_instructions("avx512_vnni", "avx_vnni", "i8mm") else 63


def get_fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    # oneDNN has int8 kernels for x86 from AVX2 on, and for Arm with the int8 matrix extension.
    has_kernel = torch.backends.mkldnn.is_available() and any(map(torch.cpu.get_capabilities().get, ("avx2", "i8mm")))
    return torch.int8 if device.type == "cpu" and has_kernel else torch.float32


class Int8Linear(nn.Module):
    """A linear layer in 8 bits, whose result for a token does not depend on the other tokens.

    A few of BERT's channels are very large, and would leave the others only a few levels. So each channel's mean and
    half of its log-scale, measured on `samples`, are moved into the bias and the weights (as in SmoothQuant, Xiao et
    al., 2023).

    Args:
        is_after_gelu: GELU's outputs are mostly near zero with rare peaks, so each token is scaled by its own
            maximum. The input is overwritten.
    """

    def __init__(self, weight: Tensor, bias: Tensor, samples: Tensor, is_after_gelu: bool = False) -> None:
        super().__init__()
        zero_point = _GELU_ZERO_POINT if is_after_gelu else 128
        mean = samples.mean(0)
        center = torch.zeros_like(mean) if is_after_gelu else mean
        spread = (samples - center).square_().square_().mean(0).pow(1 / 4).clamp(min=1e-6)
        steps = (spread / spread.median()).clamp(min=1 if is_after_gelu else 0.5).sqrt()
        if not is_after_gelu:
            steps *= ((samples - center) / steps).abs_().max().clamp(min=1e-6) / (_MAX_LEVEL - zero_point)
        self.gains = steps.reciprocal()
        self.offsets = zero_point + 0.5 - center * self.gains  # the cast to integers truncates

        levels = weight * steps
        scales = torch.maximum(levels.amax(1), -levels.amin(1)).clamp(min=1e-12) / get_max_weight_level()
        levels.div_(scales[:, None]).round_()
        bias = weight @ mean + bias - scales * (levels @ ((mean - center) * self.gains))
        zero_point_term = zero_point * scales * levels.sum(1)  # the kernel would compute this at every call
        self.unscaled_bias = bias if is_after_gelu else None
        # A 1 × 1 convolution gives the same sums as oneDNN's linear operator, which on AVX2 repacks the weights at
        # every call.
        geometry = [1, 1], [0, 0], [1, 1], 1  # stride, padding, dilation, groups
        self.kernel_arguments: tuple[object, ...] = (
            *(1.0, 0),  # the input's scale and zero point
            torch.ops.onednn.qconv_prepack(levels.to(torch.int8)[..., None, None], scales, 1.0, 0, *geometry, None),
            *(scales, torch.zeros_like(scales).long()),
            -zero_point_term if is_after_gelu else bias - zero_point_term,
            *geometry,
            *(1.0, 0, torch.float32),  # the output's
            *("none", [], ""),  # no fused activation
        )

    def forward(self, inputs: Tensor) -> Tensor:
        if self.unscaled_bias is None:
            return self.multiply(torch.addcmul(self.offsets, inputs, self.gains).clamp_(0, _MAX_LEVEL))
        peaks = inputs.mul_(self.gains).amax(1, keepdim=True)
        scales = peaks.div_(_MAX_LEVEL - _GELU_ZERO_POINT).clamp_(min=_MIN_GELU / -_GELU_ZERO_POINT)
        products = self.multiply(torch.addcdiv(self.offsets, inputs, scales, out=inputs))
        return torch.addcmul(self.unscaled_bias, products, scales, out=products)

    def multiply(self, levels: Tensor) -> Tensor:
        # A direct cast to uint8 is not vectorized, and takes three times as long. Tokens are the image's width.
        image = levels.short().byte()[None, None].permute(0, 3, 1, 2)
        return torch.ops.onednn.qconv_pointwise(image, *self.kernel_arguments)[0, :, 0].T


class Int8BertLayer(nn.Module):
    """Computes a `BertLayer` on packed tokens. `samples` holds inputs of each of its linear layers."""

    def __init__(self, layer: BertLayer, samples: dict[nn.Module, Tensor], has_gelu: bool) -> None:
        super().__init__()

        def quantize_linear(linear: nn.Linear, is_after_gelu: bool = False) -> Int8Linear:
            return Int8Linear(linear.weight, linear.bias, samples[linear], is_after_gelu)

        attention = layer.attention.self
        linears = (attention.query, attention.key, attention.value)
        weight, bias = torch.cat([part.weight for part in linears]), torch.cat([part.bias for part in linears])
        self.head_count = attention.num_attention_heads
        self.query_key_value = Int8Linear(weight, bias, samples[attention.query])
        self.attention_output = quantize_linear(layer.attention.output.dense)
        self.attention_norm = layer.attention.output.LayerNorm
        self.intermediate = quantize_linear(layer.intermediate.dense)
        self.activation = torch.ops.aten.gelu_ if has_gelu else layer.intermediate.intermediate_act_fn
        self.output = quantize_linear(layer.output.dense, is_after_gelu=has_gelu)
        self.output_norm = layer.output.LayerNorm

    def forward(self, hidden: Tensor, attend: Attention) -> Tensor:
        context = attend(self.query_key_value(hidden).unflatten(1, (3, self.head_count, -1)), 0.0)
        hidden = self.attention_norm(self.attention_output(context).add_(hidden))
        return self.output_norm(self.output(self.activation(self.intermediate(hidden))).add_(hidden))


@torch.no_grad()
def build_inference_model[Model: PreTrainedModel](
    model: Model, dtype: torch.dtype, tokenizer: PreTrainedTokenizerBase
) -> Model:
    """Return a copy whose encoder layers run in `dtype`, and which shares its config and other weights with `model`.

    The heads keep their precision, since rounding there would change the scores most.
    """
    shared = {id(value): value for value in chain(model.parameters(), model.buffers(), [model.config])}
    if dtype == torch.bfloat16:
        for weight in model.get_submodule("bert.encoder").parameters():
            shared[id(weight)] = nn.Parameter(weight.bfloat16(), requires_grad=False)
    copied = copy.deepcopy(model, memo=shared).eval()
    for bert in [module for module in copied.modules() if isinstance(module, BertModel)]:
        # An adapter's layers are not plain matrices, so they stay in float32.
        if dtype == torch.int8 and type(bert.get_submodule("encoder.layer.0.output.dense")) is nn.Linear:
            samples, has_gelu = _collect_linear_inputs(bert, tokenizer), bert.config.hidden_act == "gelu"
            layers = map(partial(Int8BertLayer, samples=samples, has_gelu=has_gelu), bert.encoder.layer)
            bert.encoder.layer = nn.ModuleList(layers)
    return copied


def _collect_linear_inputs(bert: BertModel, tokenizer: PreTrainedTokenizerBase) -> dict[nn.Module, Tensor]:
    texts = [text[: bert.config.max_position_embeddings - 2] for text in _CALIBRATION_TEXTS]
    batch = tokenizer(texts, padding=True, return_tensors="pt")
    batch["input_ids"][:, _CALIBRATION_MASK_INTERVAL // 2 :: _CALIBRATION_MASK_INTERVAL] = tokenizer.mask_token_id
    samples: dict[nn.Module, Tensor] = {}
    for module in bert.encoder.modules():
        if isinstance(module, nn.Linear):
            module.register_forward_pre_hook(lambda linear, inputs: samples.update({linear: inputs[0]}))
    encode_tokens(bert, batch["input_ids"], batch["attention_mask"].bool())
    return samples
