from channelsim.mac import Environment, PositiveDuration, Probability, Process, Radio, Rng, draw_failures


def p_csma(env: Environment, radio: Radio, rng: Rng, *, p: Probability = 0.3, slot_us: PositiveDuration = 9) -> Process:
    """Slotted p-persistent CSMA: start with probability p in each slot that begins idle."""
    while True:
        frame = yield radio.next_frame()
        yield radio.idle_slot(1 + draw_failures(p, rng), slot_us)
        yield radio.send(frame)
