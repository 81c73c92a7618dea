from channelsim.mac import Environment, Process, Radio, Rng


def silent(env: Environment, radio: Radio, rng: Rng) -> Process:
    """The floor: never send."""
    while True:
        yield radio.next_frame()
        if radio.has_frame:  # saturated traffic has no end of frames to drop
            yield env.timeout(radio.airtime_us)
