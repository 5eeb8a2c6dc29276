"""Build an 8-bit ONNX graph of a BERT encoder from the encoder's weights.

The graph's input is a text's word vectors, not its token ids. The table of word vectors is four
fifths of a multilingual model, and a corpus uses few of its rows, so it stays in the weights file.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from fewlabels.base.arrays import Floats

# Without VNNI instructions, x86 processors add pairs of products in 16 bits, which 8-bit weights
# could overflow.
MAX_QUANTIZED_WEIGHT = 63
RUNTIME_DOMAIN = "com.microsoft"


def build_graph(read_weights: Callable[[str], Floats], config: Mapping[str, Any]) -> bytes:
    """Return the serialized graph. `config` and the weights' names are those of transformers.

    Its input `states` holds the sums of the word, position and token type vectors of one text,
    with the shape (1, tokens, width). Its output has the same shape.
    """
    nodes: list[NodeProto] = []
    initializers: list[TensorProto] = []

    def add_node(operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        output = f"node{len(nodes)}"
        names = [v if isinstance(v, str) else f"{output}.{i}" for i, v in enumerate(inputs)]
        for name, value in zip(names, inputs, strict=True):
            if not isinstance(value, str):
                initializers.append(numpy_helper.from_array(value, name))
        nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_product(states: str, name: str, *optional_inputs: str | np.ndarray) -> str:
        weights = read_weights(f"{name}.weight").T
        scales = np.abs(weights).max(axis=0) / MAX_QUANTIZED_WEIGHT
        inputs = states, np.rint(weights / scales).astype(np.int8), scales, *optional_inputs
        return add_node("DynamicQuantizeMatMul", *inputs, domain=RUNTIME_DOMAIN)

    def add_linear(states: str, name: str) -> str:
        return add_product(states, name, "", read_weights(f"{name}.bias"))

    def add_feed_forward_linear(states: str, name: str) -> str:
        # Here a few tokens have values ten times the others', so each token gets its own scale.
        scales = add_node("ReduceMax", add_node("Abs", states), axes=[-1])
        product = add_product(add_node("Mul", states, add_node("Reciprocal", scales)), name)
        return add_node("Add", add_node("Mul", product, scales), read_weights(f"{name}.bias"))

    def add_normalization(states: str, name: str) -> str:
        scale, bias = read_weights(f"{name}.weight"), read_weights(f"{name}.bias")
        return add_node("LayerNormalization", states, scale, bias, epsilon=config["layer_norm_eps"])

    def add_residual(states: str, update: str, name: str) -> str:
        # ONNX Runtime would fuse Add with the normalization, into a kernel several times slower.
        return add_normalization(add_node("Sum", states, update), f"{name}.LayerNorm")

    states = add_normalization("states", "embeddings.LayerNorm")
    for index in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}"
        context = add_node(
            "MultiHeadAttention",
            *(add_linear(states, f"{layer}.attention.self.{n}") for n in ("query", "key", "value")),
            domain=RUNTIME_DOMAIN,
            num_heads=config["num_attention_heads"],
        )
        update = add_linear(context, f"{layer}.attention.output.dense")
        states = add_residual(states, update, f"{layer}.attention.output")
        expanded = add_feed_forward_linear(states, f"{layer}.intermediate.dense")
        activations = add_node("FastGelu", expanded, domain=RUNTIME_DOMAIN)
        update = add_feed_forward_linear(activations, f"{layer}.output.dense")
        states = add_residual(states, update, f"{layer}.output")

    shape: list[int | str] = [1, "tokens", config["hidden_size"]]
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name in ("states", states)
    )
    model = helper.make_model(
        helper.make_graph(nodes, "bert", inputs, outputs, initializers),
        ir_version=8,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)],
    )
    return bytes(model.SerializeToString())
