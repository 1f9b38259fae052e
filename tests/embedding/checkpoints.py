"""Tiny seeded checkpoints, one for each architecture variant, written as transformers would save them.

Needs only NumPy and safetensors, so that the tests and make_reference.py can both import it.
"""

import json
import string
import zlib
from dataclasses import dataclass, field

import numpy as np
from safetensors.numpy import save_file

WIDTH, INNER, LAYERS, HEADS = 32, 48, 2, 4

TEXTS = [
    "socks",
    "Best Running Shoes for flat feet",
    "  how do I refinance a 30-year mortgage?  ",
    "crème brûlée rezept für anfänger",
    "東京 ラーメン おすすめ",
    "купить носки 😀",
    "a loaf needs ripe bananas, brown sugar and an hour in the oven; " * 12,  # past every length limit
]

REAL = {
    "bert": "sentence-transformers/all-MiniLM-L6-v2",
    "e5": "intfloat/e5-small-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "roberta": "FacebookAI/roberta-base",
}


@dataclass(frozen=True)
class Variant:
    family: str
    pooling: str | None = "mean_tokens"  # None: a bare transformers checkpoint
    config: dict = field(default_factory=dict)
    tensor_prefix: str = ""
    dense: bool = False
    prompt: str = ""
    max_length: int = 128
    dtype: type = np.float32


TINY = {
    "bge-style": Variant("bert", "cls_token"),
    "bert-max-relu": Variant("bert", "max_tokens", {"hidden_act": "relu"}, max_length=23),
    "bert-tanh-half": Variant("bert", config={"hidden_act": "gelu_new"}, dtype=np.float16),
    "bert-prompted": Variant("bert", prompt="topic: "),
    "roberta": Variant("roberta", None, tensor_prefix="roberta."),
    "xlm-roberta": Variant("xlm-roberta"),
    "mpnet": Variant("mpnet"),
    "distilbert-dense": Variant("distilbert", dense=True),
}


def write_checkpoint(parent, name):
    variant, folder = TINY[name], parent / name
    folder.mkdir(parents=True)
    random = np.random.RandomState(zlib.crc32(name.encode()))  # this generator's stream is frozen
    counts_from_padding = variant.family not in ("bert", "distilbert")
    vocabulary = _write_tokeniser(folder, variant.family, counts_from_padding)
    positions = 130 if counts_from_padding else 128
    sizes = {"hidden_size": WIDTH, "intermediate_size": INNER, "num_hidden_layers": LAYERS}
    sizes |= {"num_attention_heads": HEADS, "type_vocab_size": 2, "layer_norm_eps": 1e-5}
    if variant.family == "distilbert":
        sizes = {"dim": WIDTH, "hidden_dim": INNER, "n_layers": LAYERS, "n_heads": HEADS}
    config = {"model_type": variant.family, "vocab_size": vocabulary, "max_position_embeddings": positions}
    config |= {"pad_token_id": int(counts_from_padding)} | sizes | variant.config
    _write(folder / "config.json", config)

    tensors = {}
    for key, shape in _shapes(variant.family, vocabulary, positions).items():
        gain = "norm.weight" in key.lower()
        spread = 1.0 if "_embeddings" in key or "relative" in key else 0.2
        tensors[variant.tensor_prefix + key] = (gain + spread * random.randn(*shape)).astype(variant.dtype)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    if variant.pooling:
        _write_modules(folder, variant, random)
    return folder


def _shapes(family, vocabulary, positions):
    square, up, down, norm = (WIDTH, WIDTH), (INNER, WIDTH), (WIDTH, INNER), (WIDTH,)
    attention = "attention.self.query attention.self.key attention.self.value attention.output.dense"
    rest = "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
    stack, shapes = "encoder", {}
    if family == "mpnet":
        attention = "attention.attn.q attention.attn.k attention.attn.v attention.attn.o"
        rest = rest.replace("attention.output", "attention")
        shapes["encoder.relative_attention_bias.weight"] = (32, HEADS)
    elif family == "distilbert":
        attention = "attention.q_lin attention.k_lin attention.v_lin attention.out_lin"
        stack, rest = "transformer", "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm"
    else:
        shapes["embeddings.token_type_embeddings.weight"] = (2, WIDTH)
    shapes["embeddings.word_embeddings.weight"] = (vocabulary, WIDTH)
    shapes["embeddings.position_embeddings.weight"] = (positions, WIDTH)
    layers = {"embeddings.LayerNorm": norm}
    for layer in range(LAYERS):
        names = (f"{stack}.layer.{layer}.{name}" for name in f"{attention} {rest}".split())
        layers |= zip(names, [square] * 4 + [norm, up, down, norm], strict=True)
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return shapes


def _write_tokeniser(folder, family, counts_from_padding):
    """A vocabulary of single letters, in the kind of tokeniser that the family really has."""
    specials = (
        ["<s>", "<pad>", "</s>", "<unk>"] if counts_from_padding else ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
    )
    start, pad, end, unknown = specials
    specials = specials if counts_from_padding else [pad, start, end, unknown]
    letters, normaliser = list(string.ascii_lowercase + string.digits + ":?"), None
    if family == "roberta":
        tokens = [*specials, *map(chr, [*range(33, 127), *range(161, 173), *range(174, 324)]), "Ġa", "in"]
        model = {"type": "BPE", "merges": [["Ġ", "a"], ["i", "n"]]}
        splitter = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    elif family == "xlm-roberta":
        tokens = [*specials, "▁", "▁a", "in", *letters]
        model = {"type": "Unigram", "unk_id": 3, "vocab": [[token, -1.0] for token in tokens]}
        splitter = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    else:
        tokens = [*specials, *letters, *(f"##{letter}" for letter in letters)]
        model = {"type": "WordPiece", "unk_token": unknown, "continuing_subword_prefix": "##"}
        model["max_input_chars_per_word"] = 100
        normaliser = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True}
        normaliser |= {"strip_accents": None, "lowercase": True}
        splitter = {"type": "BertPreTokenizer"}
    model.setdefault("vocab", {token: number for number, token in enumerate(tokens)})
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
    frame = {"type": "BertProcessing", "cls": [start, tokens.index(start)], "sep": [end, tokens.index(end)]}
    tokeniser = {
        "version": "1.0",
        "added_tokens": [{"id": number, "content": token} | flags for number, token in enumerate(specials)],
        "normalizer": normaliser,
        "pre_tokenizer": splitter,
        "post_processor": frame,
        "model": model,
    }
    _write(folder / "tokenizer.json", tokeniser)
    _write(folder / "tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": pad})
    return len(tokens)


def _write_modules(folder, variant, random):
    modules = {"Transformer": "", "Pooling": "1_Pooling"}
    pooling = {"word_embedding_dimension": WIDTH, "pooling_mode_mean_tokens": False}
    _write(folder / "1_Pooling/config.json", pooling | {f"pooling_mode_{variant.pooling}": True})
    _write(folder / "sentence_bert_config.json", {"max_seq_length": variant.max_length})
    if variant.dense:
        modules["Dense"] = "2_Dense"
        dense = {"in_features": WIDTH, "out_features": 16, "bias": True}
        _write(
            folder / "2_Dense/config.json",
            dense | {"activation_function": "torch.nn.modules.activation.Tanh"},
        )
        tensors = {"linear.weight": random.randn(16, WIDTH), "linear.bias": random.randn(16)}
        tensors = {name: (0.2 * tensor).astype(np.float32) for name, tensor in tensors.items()}
        save_file(tensors, folder / "2_Dense/model.safetensors")
    if variant.prompt:
        prompts = {"prompts": {"topic": variant.prompt}, "default_prompt_name": "topic"}
        _write(folder / "config_sentence_transformers.json", prompts)
    listing = [
        {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for number, (kind, path) in enumerate(modules.items())
    ]
    _write(folder / "modules.json", listing)


def _write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))
