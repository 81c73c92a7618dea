# Learner settings for `marl train speaker_listener --config THIS_FILE --steps 400000`.
# The reward is dense, so a short horizon suffices, and the first useful message takes many updates.
gamma: 0.85
td_lambda: 0.3
learning_rate: 4e-3
steps_per_update: 110
target_updates: 10
buffer_episodes: 1000
epsilon_steps: 30000
