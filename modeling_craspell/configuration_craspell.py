"""CRASpell's configuration."""

from huggingface_hub.dataclasses import strict

from .configuration_corrector import BertCorrectorConfig

_LENGTH_ERROR_TYPE_COUNT = 7


@strict
class CRASpellConfig(BertCorrectorConfig):
    """The defaults give the model of Liu et al. (2022).

    Architecture arguments:
        generator_head: `"linear"`, the paper's untied layer, or `"mlm"`, the base model's masked-LM head.
        copy_gate: Without the gate, the model is a plain tagger: p = p_g.
        gate_size: The hidden size of the copy gate.
        error_model: Restrict each character's candidates to its likely confusions, weighted by P(observed | intended).
        error_model_characters: The number of characters that the error model has a row for.
        error_model_candidates: The number of candidates in a row.
        ocr_candidates: The same for the OCR error model. With 0 there is none.
        second_look: Rescore each detected position with a `[MASK]` slot.
        suspect_threshold: A position is detected if its error probability, 1 − ω, is above this.
        spare_suspects: A row has at most this many detected positions,
        characters_per_suspect: plus one for each this many characters.
        slot_weight: The slot's weight in a candidate's log-odds. The first pass has the rest.
        word_count: The number of words in the word model. With 0 there is none.
        ngram_bucket_count: The size of the text tables' hashed weights. With 0 there are no text tables, and the
            pipeline uses no word knowledge and no normalization. They need `second_look` and `error_model`.
        idiom_byte_count: The size of the text tables' list of idioms.
        length_edits: Also detect missing, extra and transposed characters.
        length_context_size: The hidden size of the length head's convolutions. With 0 the head is linear.

    Training arguments:
        consistency_weight: The paper's α, the weight of the KL term.
        noise_window: The paper's d_t, the maximum distance from an error to its noise.
        noise_anywhere: Draw the noise's positions from the whole sentence instead.
        noise_sound_rate: The fraction of the noise that is phonetically similar.
        noise_shape_rate: The fraction that is visually similar. The rest is any token.
        noise_sentence_rate: The fraction of sentences that get noise.
        train_on_noise: Train on the noised text itself, as the paper's NoiseTrain does.
        slot_loss_weight: The weight of the slots' cross-entropy.
        gate_loss_weight: The weight of the gate's detection loss.

    Decoding arguments, which apply in prediction and never in the loss:
        word_weight: The weight of the word model's PMI gain in a candidate's log-odds.
        edit_bias: A constant added to a candidate's log-odds.
        pair_biases: Further constants, each as [source token id, candidate token id, bias].
        length_bias: A constant added to the log-odds of length errors, or one for each type: 1 or 2 characters
            missing, 1, 2 or 3 extra, and 1 or 2 transposed.
        particle_prior: For 的, 地 and 得, the log-prior is the first number times the text tables' log-odds, plus the
            second where the source is 的, the third where the candidate is 的, or else the fourth.
        idiom_bias: Added to the log-prior of a character that completes an idiom.
        word_form_log_prior: The log-prior of a listed word's standard form.
        repeat_bias: Added to the log-odds that a repeat is an error.
        classical_threshold: A sentence whose mean log-likelihood ratio of classical to modern Chinese is above this
            is not edited.
    """

    model_type = "craspell"

    generator_head: str = "linear"
    copy_gate: bool = True
    gate_size: int = 384
    error_model: bool = False
    error_model_characters: int = 0
    error_model_candidates: int = 160
    ocr_candidates: int = 0
    second_look: bool = False
    suspect_threshold: float | int = 0.003
    spare_suspects: int = 1
    characters_per_suspect: int = 10
    slot_weight: float | int = 0.8
    word_count: int = 0
    ngram_bucket_count: int = 0
    idiom_byte_count: int = 0
    length_edits: bool = False
    length_context_size: int = 0

    consistency_weight: float | int = 0.05
    noise_window: int = 5
    noise_anywhere: bool = False
    noise_sound_rate: float | int = 0.7
    noise_shape_rate: float | int = 0.15
    noise_sentence_rate: float | int = 1.0
    train_on_noise: bool = False
    slot_loss_weight: float | int = 3.0
    gate_loss_weight: float | int = 1.0

    word_weight: float | int = 0.0
    edit_bias: float | int = 0.0
    pair_biases: list[list[float | int]] | None = None
    length_bias: float | int | list[float | int] = 0.0
    particle_prior: list[float | int] | tuple[float, ...] = (1.0, 0.0, 0.0, 0.0)
    idiom_bias: float | int = 2.0
    word_form_log_prior: float | int = 5.0
    repeat_bias: float | int = 0.0
    classical_threshold: float | int = 0.3

    def validate_generator(self) -> None:
        self._require_one_of("generator_head", "linear", "mlm")
        if self.second_look and not self.copy_gate:
            raise ValueError("`second_look=True` requires `copy_gate=True`, but got `copy_gate=False`")

    def validate_biases(self) -> None:
        if any(len(entry) != 3 for entry in self.pair_biases or ()):
            raise ValueError(f"Each of `pair_biases` must be two token ids and a bias, but got {self.pair_biases}")
        if isinstance(self.length_bias, list) and len(self.length_bias) != _LENGTH_ERROR_TYPE_COUNT:
            raise ValueError(
                f"`length_bias` must be 1 or {_LENGTH_ERROR_TYPE_COUNT} numbers, but got {self.length_bias}"
            )

    @property
    def row_length(self) -> int:
        # [CLS], [SEP] and a length error each need positions.
        return min(self.window_length, self.max_position_embeddings - 2 - 3 * self.length_edits)
