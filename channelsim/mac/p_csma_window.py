from channelsim.mac import Count, Environment, PositiveDuration, Probability, Process, Radio, Rng


def p_csma_window(
    env: Environment, radio: Radio, rng: Rng, *, p: Probability = 0.3, slot_us: PositiveDuration = 9, window: Count = 15
) -> Process:
    """LAUREL's p-CSMA: count down from a window, then sense, and send with probability p or else draw again."""
    while True:
        frame = yield radio.next_frame()
        origin_us = frame.created_us if radio.in_game else 0
        slot_start_us = env.now + (origin_us - env.now) % slot_us
        while True:
            slot_start_us += int(rng.random() * window) * slot_us  # the counter runs whether or not the medium is busy
            if slot_start_us + frame.airtime_us > frame.deadline_us:
                yield env.timeout(frame.deadline_us - env.now)
                break
            if rng.random() < p:  # only a try that could send needs to wake and sense
                yield env.timeout(slot_start_us - env.now)
                if not radio.busy:
                    yield radio.send(frame)
                    break
            elif slot_start_us - env.now > 1000 * slot_us:  # a tiny p must not draw for ever
                yield env.timeout(slot_start_us - env.now)
            slot_start_us += slot_us
