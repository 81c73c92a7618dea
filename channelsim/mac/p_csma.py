from math import log1p

from channelsim.mac import Environment, PositiveDuration, Probability, Process, Radio, Rng


def p_csma(env: Environment, radio: Radio, rng: Rng, *, p: Probability = 0.3, slot_us: PositiveDuration = 9) -> Process:
    """Slotted p-persistent CSMA: start with probability p in each slot that begins idle."""
    # The number of tries is geometric, so one draw stands in for a coin in every slot.
    scale = 0 if p == 1 else -1 / log1p(-max(p, 1e-300))
    while True:
        frame = yield radio.next_frame()
        yield radio.idle_slot(1 + int(scale * rng.standard_exponential()), slot_us)
        yield radio.send(frame)
