from channelsim.mac import Environment, Process, Radio, Rng


def ideal(env: Environment, radio: Radio, rng: Rng) -> Process:
    """The ceiling, and no real protocol: under this name the medium delivers every frame to everyone."""
    while True:
        frame = yield radio.next_frame()
        yield radio.send(frame)
