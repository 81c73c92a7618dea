from channelsim.mac import Environment, PositiveDuration, Probability, Process, Radio, Rng, draw_failures


def slotted_aloha(
    env: Environment, radio: Radio, rng: Rng, *, p: Probability | None = None, slot_us: PositiveDuration | None = None
) -> Process:
    """Slotted ALOHA: send in the next slot, or in each slot with probability p. In a game, in a random slot."""
    slot_us = slot_us or radio.airtime_us
    while True:
        frame = yield radio.next_frame()
        origin_us = frame.created_us if radio.in_game else 0
        start_us = env.now + (origin_us - env.now) % slot_us
        last_us = frame.deadline_us - frame.airtime_us
        if p is not None:
            start_us += draw_failures(p, rng) * slot_us
        elif radio.in_game:  # all frames arrive together there, and would always collide
            start_us += int(rng.random() * ((last_us - start_us) // slot_us + 1)) * slot_us
        if start_us > last_us:
            yield env.timeout(frame.deadline_us - env.now)
        else:
            yield env.timeout(start_us - env.now)
            yield radio.send(frame)
