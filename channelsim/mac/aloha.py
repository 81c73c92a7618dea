from channelsim.mac import Environment, Process, Radio, Rng


def aloha(env: Environment, radio: Radio, rng: Rng) -> Process:
    """Pure ALOHA: send at once, without sensing. In a game, send at a random time in the window."""
    while True:
        frame = yield radio.next_frame()
        if radio.in_game:  # all frames arrive together there, and would always collide
            yield env.timeout(int(rng.random() * (frame.deadline_us - frame.airtime_us - env.now + 1)))
        yield radio.send(frame)
