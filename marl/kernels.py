"""The agent's loop over time, forwards and backwards, compiled for the CPU.

It computes what `Agent.advance` computes with the sum or the attention encoder, or with none. Rows are agents, grouped
by time step; `states` holds the first step's earlier hidden states and then one hidden state for each row. H is the
hidden width, M the message's and K the attention key's (0 for a sum).
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from marl.compiling import compiled

inlined = njit(fastmath=True, error_model="numpy", inline="always")

F = np.float32
LEVELS = 255  # a message value is one byte


class Tensors(NamedTuple):
    """All that has a gradient. A part that is not in use has no rows."""

    inputs: np.ndarray  # [rows, H]
    input_weight: np.ndarray  # [3H, H], as in nn.GRUCell
    hidden_weight: np.ndarray
    input_bias: np.ndarray
    hidden_bias: np.ndarray
    voice_weight: np.ndarray  # [M, H]
    voice_bias: np.ndarray
    read_weight: np.ndarray  # [H, M], from a message to its value
    header_value: np.ndarray  # [links, H]
    header_key: np.ndarray  # [links, K]
    query_weight: np.ndarray  # [K, H], with the scale of the scores folded in
    query_bias: np.ndarray


class Wiring(NamedTuple):
    sizes: np.ndarray  # the rows of each time step, which never grow
    first_link: np.ndarray  # [rows + 1]: row i received links first_link[i] to first_link[i + 1]
    sender: np.ndarray  # [links], a row of the same time step


class Tape(NamedTuple):
    """What the backward pass needs from the forward pass."""

    states: np.ndarray
    inputs: np.ndarray  # [rows, H], with what was heard added
    gates: np.ndarray  # [4, rows, H]: reset, update, candidate, and the hidden state's term of the candidate
    level: np.ndarray  # [rows, M], the message before rounding, in (0, 1)
    said: np.ndarray  # [rows, M]
    value: np.ndarray  # [rows, H]
    query: np.ndarray  # [rows, K]
    own_share: np.ndarray  # [rows], attention to the agent's own message
    share: np.ndarray  # [links]


@inlined
def _sigmoid(x: F) -> F:
    """Within 3e-7. exp(x / 8) is the Pade ratio p / q, which vectorises where a call to exp does not."""
    y = min(max(x, F(-18)), F(18)) * F(1 / 8)
    even, odd = F(1) + y * y * F(1 / 10), y * (F(1 / 2) + y * y * F(1 / 120))
    p, q = even + odd, even - odd
    p, q = p * p, q * q
    p, q = p * p, q * q
    return p * p / (p * p + q * q)


@compiled
def _add_product(total: np.ndarray, left: np.ndarray, right: np.ndarray, scratch: np.ndarray) -> None:
    flat = total.reshape(-1)
    np.dot(left, right, scratch[: total.size].reshape(total.shape))
    for j in range(total.size):
        flat[j] += scratch[j]


@compiled
def _add_rows(total: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(rows)):
        for j in range(len(total)):
            total[j] += rows[i, j]


@compiled
def _speak(level: np.ndarray, said: np.ndarray, bias: np.ndarray) -> None:
    for i in range(len(level)):
        for j in range(len(bias)):
            level[i, j] = _sigmoid(level[i, j] + bias[j])
            said[i, j] = np.rint(level[i, j] * F(LEVELS)) * F(2 / LEVELS) - F(1)


@compiled
def _attend(x: Tensors, wiring: Wiring, tape: Tape, start: int, stop: int) -> None:
    """Fill in the softmax shares, and add each agent's own value to its input."""
    said, query, share, value, inputs, header_key = (
        tape.said,
        tape.query,
        tape.share,
        tape.value,
        tape.inputs,
        x.header_key,
    )
    for i in range(start, stop):
        own = F(0)
        for j in range(query.shape[1]):
            query[i, j] += x.query_bias[j]
            own += query[i, j] * said[i, j]
        top, links = own, range(wiring.first_link[i], wiring.first_link[i + 1])
        for link in links:
            score, sender = F(0), wiring.sender[link]
            for j in range(query.shape[1]):
                score += query[i, j] * (said[sender, j] + header_key[link, j])
            share[link], top = score, max(top, score)
        total = own = np.exp(own - top)
        for link in links:
            share[link] = np.exp(share[link] - top)
            total += share[link]
        for link in links:
            share[link] /= total
        tape.own_share[i] = own = own / total
        for j in range(value.shape[1]):
            inputs[i, j] += own * max(value[i, j], F(0))


@compiled
def _hear(x: Tensors, wiring: Wiring, tape: Tape, start: int, stop: int) -> None:
    inputs, value, header_value = tape.inputs, tape.value, x.header_value
    for i in range(start, stop):
        for link in range(wiring.first_link[i], wiring.first_link[i + 1]):
            sender, share = wiring.sender[link], tape.share[link]
            for j in range(value.shape[1]):
                inputs[i, j] += share * max(value[sender, j] + header_value[link, j], F(0))


@compiled
def _gate(
    from_input: np.ndarray,
    from_hidden: np.ndarray,
    bias: np.ndarray,
    before: np.ndarray,
    gates: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    """No loop writes where its other arrays' rows interleave, or the compiler's overlap check would keep it scalar."""
    size, width = before.shape
    reset, update, candidate, term = gates[0, start:], gates[1, start:], gates[2, start:], gates[3, start:]
    for i in range(size):
        for j in range(width):
            reset[i, j] = _sigmoid(from_input[i, 0, j] + from_hidden[i, 0, j] + bias[0, j])
        for j in range(width):
            update[i, j] = _sigmoid(from_input[i, 1, j] + from_hidden[i, 1, j] + bias[1, j])
        for j in range(width):
            term[i, j] = from_hidden[i, 2, j] + bias[3, j]
    for i in range(size):
        for j in range(width):
            inner = from_input[i, 2, j] + bias[2, j] + reset[i, j] * term[i, j]
            candidate[i, j] = F(2) * _sigmoid(F(2) * inner) - F(1)
    for i in range(size):
        for j in range(width):
            out[i, j] = candidate[i, j] + update[i, j] * (before[i, j] - candidate[i, j])


@compiled
def forward(x: Tensors, wiring: Wiring, tape: Tape) -> None:
    """`tape` comes with its first states and its inputs, zeros in `said` and `value`, and ones in `share`.

    If no backward pass follows, `tape.gates` may have room for one time step only.
    """
    width, most = x.inputs.shape[1], wiring.sizes[0]
    from_input, from_hidden = np.empty((most, 3 * width), F), np.empty((most, 3 * width), F)
    bias = np.empty((4, width), F)
    for k in range(3):
        for j in range(width):
            bias[k, j] = x.input_bias[k * width + j] + (x.hidden_bias[k * width + j] if k < 2 else F(0))
            bias[3, j] = x.hidden_bias[2 * width + j]
    # BLAS multiplies by a stored transpose a third faster than by a transposed view.
    input_weight, hidden_weight = x.input_weight.T.copy(), x.hidden_weight.T.copy()
    voice_weight, read_weight = x.voice_weight.T.copy(), x.read_weight.T.copy()
    start = earlier = 0
    for size in wiring.sizes:
        stop, before = start + size, tape.states[earlier : earlier + size]
        if len(x.voice_weight):
            np.dot(before, voice_weight, tape.level[start:stop])
            _speak(tape.level[start:stop], tape.said[start:stop], x.voice_bias)
            np.dot(tape.said[start:stop], read_weight, tape.value[start:stop])
        if len(x.query_weight):
            np.dot(before, x.query_weight.T, tape.query[start:stop])
            _attend(x, wiring, tape, start, stop)
        _hear(x, wiring, tape, start, stop)
        by_input = np.dot(tape.inputs[start:stop], input_weight, from_input[:size]).reshape(size, 3, width)
        by_hidden = np.dot(before, hidden_weight, from_hidden[:size]).reshape(size, 3, width)
        earlier = most + start
        place = start if tape.gates.shape[1] == len(x.inputs) else 0
        _gate(by_input, by_hidden, bias, before, tape.gates, place, tape.states[earlier : earlier + size])
        start = stop


@compiled
def _gate_back(
    d_out: np.ndarray,
    before: np.ndarray,
    gates: np.ndarray,
    start: int,
    d_input: np.ndarray,
    d_hidden: np.ndarray,
    d_before: np.ndarray,
) -> None:
    width, one = before.shape[1], F(1)
    reset, update, candidate, term = gates[0, start:], gates[1, start:], gates[2, start:], gates[3, start:]
    for i in range(len(before)):
        for j in range(width):
            d_input[i, 2, j] = d_out[i, j] * (one - update[i, j]) * (one - candidate[i, j] * candidate[i, j])
        for j in range(width):
            d_hidden[i, 2, j] = d_input[i, 2, j] * reset[i, j]
            d_hidden[i, 0, j] = d_input[i, 0, j] = d_hidden[i, 2, j] * term[i, j] * (one - reset[i, j])
        for j in range(width):
            kept = d_out[i, j] * update[i, j]
            d_hidden[i, 1, j] = d_input[i, 1, j] = kept * (before[i, j] - candidate[i, j]) * (one - update[i, j])
        for j in range(width):
            d_before[i, j] += d_out[i, j] * update[i, j]


@compiled
def _hear_back(x: Tensors, wiring: Wiring, tape: Tape, d: Tensors, d_value: np.ndarray, start: int, stop: int) -> None:
    value, header_value, d_inputs, d_header = tape.value, x.header_value, d.inputs, d.header_value
    for i in range(start, stop):
        for link in range(wiring.first_link[i], wiring.first_link[i + 1]):
            sender, share = wiring.sender[link], tape.share[link]
            for j in range(value.shape[1]):
                d_header[link, j] = share * d_inputs[i, j] * F(value[sender, j] + header_value[link, j] > 0)
            for j in range(value.shape[1]):
                d_value[sender - start, j] += d_header[link, j]


@compiled
def _attend_back(
    x: Tensors,
    wiring: Wiring,
    tape: Tape,
    d: Tensors,
    d_value: np.ndarray,
    d_said: np.ndarray,
    d_query: np.ndarray,
    start: int,
) -> None:
    said, query, value, d_inputs = tape.said, tape.query, tape.value, d.inputs
    header_key, header_value, d_header_key = x.header_key, x.header_value, d.header_key
    for row in range(len(d_query)):
        i = start + row
        own_share, mean, own = tape.own_share[i], F(0), F(0)
        for j in range(value.shape[1]):
            mean += d_inputs[i, j] * (tape.inputs[i, j] - x.inputs[i, j])
            own += d_inputs[i, j] * max(value[i, j], F(0))
        for j in range(value.shape[1]):
            d_value[row, j] += own_share * d_inputs[i, j] * F(value[i, j] > 0)
        d_score = own_share * (own - mean)
        for j in range(query.shape[1]):
            d_query[row, j] = d_score * said[i, j]
            d_said[row, j] += d_score * query[i, j]
        for link in range(wiring.first_link[i], wiring.first_link[i + 1]):
            sender, other = wiring.sender[link], F(0)
            for j in range(value.shape[1]):
                other += d_inputs[i, j] * max(value[sender, j] + header_value[link, j], F(0))
            d_score = tape.share[link] * (other - mean)
            for j in range(query.shape[1]):
                d_query[row, j] += d_score * (said[sender, j] + header_key[link, j])
                d_header_key[link, j] = d_score * query[i, j]
                d_said[sender - start, j] += d_header_key[link, j]


@compiled
def _linear_back(
    d_out: np.ndarray,
    inputs: np.ndarray,
    weight: np.ndarray,
    d_inputs: np.ndarray,
    d_weight: np.ndarray,
    scratch: np.ndarray,
) -> None:
    _add_product(d_inputs, d_out, weight, scratch)
    _add_product(d_weight, d_out.T, inputs, scratch)


@compiled
def backward(x: Tensors, wiring: Wiring, tape: Tape, d_states: np.ndarray, d: Tensors) -> None:
    """Add to the gradients `d`, which start at zero. `d_states` is laid out like the states, and is used up."""
    width, most, message = x.inputs.shape[1], wiring.sizes[0], tape.said.shape[1]
    from_input, from_hidden = np.empty((most, 3, width), F), np.empty((most, 3, width), F)
    scratch = np.empty(max(most, 3 * width) * max(width, message), F)
    stop = len(x.inputs)
    for t in range(len(wiring.sizes) - 1, -1, -1):
        size = wiring.sizes[t]
        start = stop - size
        earlier = most + start - wiring.sizes[t - 1] if t else 0
        before, d_before = tape.states[earlier : earlier + size], d_states[earlier : earlier + size]
        d_out = d_states[most + start : most + stop]
        _gate_back(d_out, before, tape.gates, start, from_input[:size], from_hidden[:size], d_before)
        d_input, d_hidden = from_input[:size].reshape(size, -1), from_hidden[:size].reshape(size, -1)
        _linear_back(d_input, tape.inputs[start:stop], x.input_weight, d.inputs[start:stop], d.input_weight, scratch)
        _linear_back(d_hidden, before, x.hidden_weight, d_before, d.hidden_weight, scratch)
        _add_rows(d.input_bias, d_input)
        _add_rows(d.hidden_bias, d_hidden)

        d_value, d_said = np.zeros((size, tape.value.shape[1]), F), np.zeros((size, message), F)
        _hear_back(x, wiring, tape, d, d_value, start, stop)
        if len(x.query_weight):
            d_query = np.empty((size, len(x.query_weight)), F)
            _attend_back(x, wiring, tape, d, d_value, d_said, d_query, start)
            _linear_back(d_query, before, x.query_weight, d_before, d.query_weight, scratch)
            _add_rows(d.query_bias, d_query)
        if len(x.voice_weight):
            _linear_back(d_value, tape.said[start:stop], x.read_weight, d_said, d.read_weight, scratch)
            level = tape.level[start:stop]
            for i in range(size):
                for j in range(message):
                    d_said[i, j] *= F(2) * level[i, j] * (F(1) - level[i, j])  # straight through the rounding
            _linear_back(d_said, before, x.voice_weight, d_before, d.voice_weight, scratch)
            _add_rows(d.voice_bias, d_said)
        stop = start
