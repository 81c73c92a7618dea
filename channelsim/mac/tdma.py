from channelsim.mac import Environment, PositiveDuration, Process, Radio, Rng


def tdma(env: Environment, radio: Radio, rng: Rng, *, slot_us: PositiveDuration | None = None) -> Process:
    """TDMA: nodes own the slots in turn. In a game, the turns run on from window to window."""
    slot_us = slot_us or radio.airtime_us
    while True:
        frame = yield radio.next_frame()
        if radio.in_game:
            step_us = frame.deadline_us - frame.created_us
            slots_per_step = (step_us - frame.airtime_us) // slot_us + 1
            turn = (radio.id - frame.created_us // step_us * slots_per_step) % radio.node_count
            yield env.timeout(min(turn * slot_us, step_us))
        else:
            yield env.timeout((radio.id * slot_us - env.now) % (radio.node_count * slot_us))
        yield radio.send(frame)
