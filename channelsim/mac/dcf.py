from channelsim.mac import Count, Duration, Environment, PositiveDuration, Process, Radio, Rng


def dcf(
    env: Environment,
    radio: Radio,
    rng: Rng,
    *,
    slot_us: PositiveDuration = 9,
    sifs_us: Duration = 16,
    difs_us: Duration = 34,
    ack_us: PositiveDuration = 44,
    ack_timeout_us: Duration = 45,
    cw_min: Duration = 15,
    cw_max: Duration = 1023,
    retry_limit: Count = 7,
) -> Process:
    """802.11 DCF: freezing backoff, and for unicast acknowledgements and retries. The defaults are 802.11a's."""
    if not radio.in_game:
        env.process(_acknowledge(env, radio, sifs_us, ack_us))
    # A sender knows by the timeout that no ACK has begun, so its DIFS is under way when the ACK would have ended.
    late_us = max(sifs_us + ack_us - ack_timeout_us, 0)
    backoff = None  # one follows every transmission, even if the queue is empty
    while True:
        frame = yield radio.next_frame()
        if backoff is None or backoff.processed:
            # A game's frames all arrive together, so they contend as they would after a busy period.
            slots = int(rng.random() * (cw_min + 1)) if radio.in_game or radio.busy else 0
            backoff = radio.countdown(slots, slot_us, difs_us)
        window, attempts, spent_us = cw_min, 0, 0
        while True:
            yield backoff
            yield radio.send(frame)
            if frame.to is None:
                break
            reply = yield radio.receive(ack_timeout_us + late_us)
            attempts += 1
            acknowledged = reply is not None and not reply.is_data
            spent_us = late_us if reply is None else 0
            if acknowledged or attempts == retry_limit:
                break
            window = min(2 * window + 1, max(cw_min, cw_max))
            backoff = radio.countdown(int(rng.random() * (window + 1)), slot_us, difs_us, spent_us)
        if not radio.in_game:
            backoff = radio.countdown(int(rng.random() * (cw_min + 1)), slot_us, difs_us, spent_us)


def _acknowledge(env: Environment, radio: Radio, sifs_us: int, ack_us: int) -> Process:
    while True:
        frame = yield radio.receive(data_only=True)
        yield env.timeout(sifs_us)
        if not radio.sending:
            radio.send(radio.control_frame(frame.sender, ack_us))
