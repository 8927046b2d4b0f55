import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from torch.nn import functional
from transformers import AutoModel, LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from modeling_craspell.training import PairCollator
from modeling_craspell.training.causal_base import build_causal_corrector
from tests.helpers import PAIRS

ROWS = [{"source": source, "target": correct} for source, correct in PAIRS]


@pytest.fixture(scope="module")
def llama_directory(tmp_path_factory):
    """It has three tokens to a Han character, an untied output layer, and no special token but its end."""
    directory, tokens = tmp_path_factory.mktemp("llama"), ["</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    backend = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>").save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(tokens), initializer_range=0.3, **sizes)).save_pretrained(directory)
    return directory


@pytest.fixture(params=["gpt2_directory", "llama_directory"])
def base(request):
    return str(request.getfixturevalue(request.param))


def close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=1e-4)


def test_a_character_starts_as_the_mean_of_its_tokens(llama_directory):
    model, tokenizer = build_causal_corrector(str(llama_directory), None, {})
    pieces = PreTrainedTokenizerFast.from_pretrained(llama_directory)("天")["input_ids"]
    before, after = LlamaForCausalLM.from_pretrained(llama_directory), model.language_model
    assert len(pieces) == 3
    for name in ("model.embed_tokens.weight", "lm_head.weight"):
        close(
            after.get_parameter(name)[tokenizer.convert_tokens_to_ids("天")], before.get_parameter(name)[pieces].mean(0)
        )


def test_rephrasing_is_scored_on_the_target_and_its_end(base):
    model, tokenizer = build_causal_corrector(base, None, {})
    losses = []
    for source, correct in PAIRS:
        ids = torch.tensor(tokenizer(source)["input_ids"] + tokenizer(correct)["input_ids"][1:])
        logits = model.language_model(ids[None]).logits[0]
        losses += functional.cross_entropy(logits[len(source) + 1 : -1], ids[len(source) + 2 :], reduction="none")
    close(model(**PairCollator(tokenizer)(ROWS)).loss, torch.stack(losses).mean())


def test_decoding_feeds_on_its_own_output_in_any_batch(base):
    model, tokenizer = build_causal_corrector(base, None, {})
    texts = [source for source, _ in PAIRS[:3]]
    logits = model.eval()(**tokenizer(texts, padding=True, return_tensors="pt")).logits
    for row, text in enumerate(texts):
        ids = tokenizer(text)["input_ids"]
        for position in range(1, len(text) + 1):
            expected = model.language_model(torch.tensor([ids])).logits[0, -1].log_softmax(-1)
            close(logits[row, position], expected)
            ids.append(int(expected.argmax()))


def test_a_short_row_beside_the_longest_stays_within_the_positions(gpt2_directory):
    model, tokenizer = build_causal_corrector(str(gpt2_directory), None, {})
    batch = tokenizer(["好" * model.config.row_length, "好"], padding=True, return_tensors="pt")
    assert model.eval()(**batch).logits.isfinite().all()


def test_tagging_sees_only_to_its_left_and_is_saved_whole(base, tmp_path):
    model, tokenizer = build_causal_corrector(base, None, {"rephrases": False})
    batch = tokenizer(["今天天气", "今天学校"], return_tensors="pt")
    logits = model.eval()(**batch).logits
    close(logits[0, :3], logits[1, :3])
    assert not logits[0, 3].allclose(logits[1, 3])
    model.save_pretrained(tmp_path)
    close(AutoModel.from_pretrained(tmp_path)(**batch).logits, logits)
