"""Delta directories: a config, a tokenizer, and only the weights that differ from a base checkpoint.

`delta.safetensors` holds `NAME.lora_A` and `NAME.lora_B`, whose product B·A is added to the weight of the linear
layer NAME; whole tensors under their state-dict names; and a sample of the base's weights, which identifies it. Heads
and tables that were fitted later have files of their own, so the delta keeps the digest that other deltas store.
"""

import copy
import hashlib
import json
import logging
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import constants, get_session, try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME, WEIGHTS_NAME, cached_file

DELTA_NAME, LENGTH_HEAD_NAME = "delta.safetensors", "length_head.safetensors"
OCR_TABLE_NAME, TEXT_TABLES_NAME = "ocr_error_model.safetensors", "text_tables.safetensors"
SUPPLEMENT_NAMES = (LENGTH_HEAD_NAME, OCR_TABLE_NAME, TEXT_TABLES_NAME)
BASE_SAMPLE_KEY = "base_sample"
BASE_VARIABLE = "CRASPELL_BASE"
# These locate the delta, so they must not be passed on to the base.
_DELTA_OPTIONS = ("revision", "subfolder", "code_revision", "_commit_hash", "adapter_kwargs")
_HUB_TIMEOUT = 6  # seconds; `pipeline()` tries twice
_HUB_OPTIONS = ("cache_dir", "local_files_only", "proxies", "token")


def get_base_sample(model: nn.Module) -> Tensor:
    """Return a few weights that no delta changes, and that any full fine-tuning would."""
    return model.get_parameter("bert.embeddings.position_embeddings.weight")[:4].detach().float().cpu().clone()


def find_delta_directory(name: str | os.PathLike | None, options: Mapping[str, Any]) -> Path | None:
    """Return the local directory of the delta that `from_pretrained(name, **options)` names, if it names one."""
    if name is None or Path(name).is_file():
        return None
    hub_options = {key: options[key] for key in (*_HUB_OPTIONS, "revision", "subfolder") if key in options}
    hub_options |= {"_raise_exceptions_for_missing_entries": False, "_raise_exceptions_for_connection_errors": False}

    def find_file(filename: str) -> str | None:
        return cached_file(name, filename, **hub_options)

    config_path = find_file(CONFIG_NAME)
    if not (config_path and _read_config(Path(config_path).parent).get("delta_base") and find_file(DELTA_NAME)):
        return None
    for filename in SUPPLEMENT_NAMES:
        find_file(filename)
    return Path(config_path).parent


def compute_delta_digest(name: str | os.PathLike) -> str | None:
    """Return the SHA-256 of a local delta, or `None` for anything else. Deltas over one base share `base_sample`."""
    directory = find_delta_directory(name, {}) if Path(name).is_dir() else None
    return hashlib.sha256((directory / DELTA_NAME).read_bytes()).hexdigest() if directory else None


def load_delta_directory[Model: PreTrainedModel](
    model_class: type[Model], directory: Path, **options: Any
) -> tuple[Model, dict[str, Any]]:
    """Load the base with the directory's config and add the delta. Return an ordinary model and its loading info."""
    options = {name: value for name, value in options.items() if name not in _DELTA_OPTIONS}
    config_class: Any = model_class.config_class
    config = copy.deepcopy(options.pop("config", None))
    if config is None:
        config, options = config_class.from_pretrained(directory, return_unused_kwargs=True, **options)
    config.delta_base = config.delta_base_revision = config.delta_base_digest = None
    config.delta_scale = 1.0
    stored = _read_config(directory)
    base = stored["delta_base"]
    if (digest := stored.get("delta_base_digest")) and digest != compute_delta_digest(base):
        raise ValueError(f"{directory} has `delta_base={base!r}`, which is missing or now has other weights.")
    model, info = _load_base(model_class, base, stored.get("delta_base_revision"), config=config, **options)

    delta = load_file(directory / DELTA_NAME)
    for path in filter(Path.is_file, map(directory.joinpath, SUPPLEMENT_NAMES)):
        delta |= load_file(path)
    if not torch.allclose(get_base_sample(model), delta.pop(BASE_SAMPLE_KEY).float(), rtol=0.01, atol=1e-5):
        raise ValueError(f"{directory} has `delta_base={base!r}`, but {model.name_or_path} has other weights.")
    # A caller who passes `config` may be adding heads to train, so only the stored config's weights are required.
    if missing_keys := {*info["missing_keys"], *(name for name, *_ in info["mismatched_keys"])} - set(delta):
        with torch.device("meta"):
            required_keys = set(model_class(config_class.from_pretrained(directory)).state_dict())
        if absent := sorted(missing_keys & required_keys):
            raise ValueError(f"Neither the delta in {directory} nor its base {base} has {', '.join(absent)}.")
    _add_delta(model, delta, stored.get("delta_scale", 1.0))
    model.name_or_path = model.config.name_or_path = str(directory)
    return model, {**info, "missing_keys": missing_keys}


def _read_config(directory: Path) -> dict[str, Any]:
    return json.loads((directory / CONFIG_NAME).read_bytes())


def _load_base(model_class: type[PreTrainedModel], base: str, revision: str | None, **options: Any) -> Any:
    source = base if Path(base).is_dir() else os.environ.get(BASE_VARIABLE) or base
    # The base lacks our heads, which the library would report as untrained. The caller checks them.
    logger = logging.getLogger("transformers.modeling_utils")
    logger.addFilter(_is_not_load_report)
    try:
        if not (Path(source).is_dir() or options.get("local_files_only")):
            # Even with cached weights, the library would ask the Hub whether the base is a peft adapter.
            options["local_files_only"] = _is_cached(source, revision, options.get("cache_dir"))
            if not options["local_files_only"]:
                _require_reachable_hub()
        # A table of the delta may have another size than the base's.
        options |= {"revision": revision, "output_loading_info": True, "ignore_mismatched_sizes": True}
        return model_class.from_pretrained(source, **options)
    except OSError as error:
        cause = "is not in the cache and could not be downloaded" if source == base else f"is not in {source}"
        raise OSError(
            f"CRASpell needs the base model {base}, which {cause}. Either connect to the network, or set "
            f"HF_ENDPOINT to a Hugging Face mirror, or set {BASE_VARIABLE} to a local directory that holds the weights "
            f"from https://huggingface.co/{base}/tree/{revision or 'main'}\n"
            f"无法获取基础模型 {base}。请检查网络，或把环境变量 HF_ENDPOINT 设为镜像地址，"
            f"或把 {BASE_VARIABLE} 设为存放该模型的本地目录。"
        ) from error
    finally:
        logger.removeFilter(_is_not_load_report)


def _is_cached(repository: str, revision: str | None, cache_dir: str | None) -> bool:
    names = (SAFE_WEIGHTS_NAME, WEIGHTS_NAME, DELTA_NAME)
    return any(isinstance(try_to_load_from_cache(repository, name, cache_dir, revision), str) for name in names)


def _require_reachable_hub() -> None:
    """Raise `OSError` if the Hub does not answer. The library would retry for minutes."""
    has_answered = threading.Event()

    def send_request() -> None:
        with suppress(Exception):  # the HTTP client's errors are not `OSError`s
            get_session().head(constants.ENDPOINT, timeout=_HUB_TIMEOUT)
            has_answered.set()

    # A thread, since the request's own timeout does not cover name resolution.
    (thread := threading.Thread(target=send_request, daemon=True)).start()
    thread.join(_HUB_TIMEOUT)
    if not has_answered.is_set():
        raise OSError(f"The Hub did not answer within {_HUB_TIMEOUT} seconds")


def _is_not_load_report(record: logging.LogRecord) -> bool:
    return "LOAD REPORT" not in record.getMessage()


@torch.no_grad()
def _add_delta(model: nn.Module, delta: dict[str, Tensor], scale: float) -> None:
    weights = model.state_dict()
    for name, tensor in delta.items():
        layer, _, suffix = name.rpartition(".")
        if suffix == "lora_A":
            weight = weights[f"{layer}.weight"]
            factors = (delta[f"{layer}.lora_B"], tensor)
            weight.addmm_(*(factor.to(weight) for factor in factors), alpha=scale)
        elif name in weights:  # the caller's config may have dropped a head
            weights[name].copy_(tensor)
