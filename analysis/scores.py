"""The scores that each task can be judged by."""

from bridge.records import OUTCOMES

LOSSES = [f"lost_{cause}" for cause in OUTCOMES if cause not in ("delivered", "pending")]
_PLAYED = ["return_mean", "length_mean", "success_rate", "send_rate", "delivery_ratio", "modes", "joint_entropy"]
_DELAYS = ["delay_us_mean", "delay_us_p50", "delay_us_p95", "delay_us_p99", "age_of_information_us"]
_MEASURED = ["delivery_ratio", "goodput_mbps", *_DELAYS, "fairness", "channel_use"]

SCORES = {"measure": _MEASURED + LOSSES, "train": _PLAYED + LOSSES, "evaluate": _PLAYED + LOSSES}
DEFAULT_SCORE = {task: scores[0] for task, scores in SCORES.items()}
