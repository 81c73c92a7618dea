"""One QMIX update in BenchMARL, for benchmarks/learner.py. It runs in an environment with `benchmarl` and `vmas`.

For each line of input it prints the median CPU milliseconds of some updates.
"""

import logging
import statistics
import sys
import tempfile
import time
from contextlib import redirect_stdout

import torch
from benchmarl.algorithms import QmixConfig
from benchmarl.environments import VmasTask
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import GruConfig

EPISODES, STEPS, UPDATES = 32, 25, 15


def prepare(folder):
    """simple_spread has 3 agents who observe 14 values, so its update is slightly smaller than ours."""
    config, model = ExperimentConfig.get_from_yaml(), GruConfig.get_from_yaml()
    config.off_policy_n_envs_per_worker = EPISODES
    config.off_policy_collected_frames_per_batch = config.max_n_frames = EPISODES * STEPS
    config.off_policy_train_batch_size = config.off_policy_memory_size = EPISODES * STEPS
    config.loggers, config.evaluation, config.create_json, config.save_folder = [], False, False, folder
    model.hidden_size, model.mlp_num_cells = 64, []
    task = VmasTask.SIMPLE_SPREAD.get_from_yaml()
    task.config["max_steps"] = STEPS
    experiment = Experiment(task, QmixConfig.get_from_yaml(), model, seed=0, config=config)
    (group,) = experiment.group_map
    batch = experiment.algorithm.process_batch(group, next(iter(experiment.collector)))
    experiment.replay_buffers[group].extend(batch)
    assert experiment.replay_buffers[group].sample().shape == (EPISODES, STEPS)
    return lambda: experiment._optimizer_loop(group)


if __name__ == "__main__":
    torch.set_num_threads(1)
    logging.disable()  # torchrl logs to standard output
    with tempfile.TemporaryDirectory() as folder:
        with redirect_stdout(sys.stderr):
            update = prepare(folder)
        for _ in sys.stdin:
            times_ms = []
            for _ in range(UPDATES):
                began_s = time.process_time()
                update()
                times_ms.append(1e3 * (time.process_time() - began_s))
            print(statistics.median(times_ms), flush=True)
