"""The learner: agents, message encoders, mixers, replay and the run folder."""
