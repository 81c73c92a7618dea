"""A study's report, made from its raw results alone."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from analysis import summary as tables
from analysis.cautions import cautions
from analysis.csv_tables import write_table
from analysis.figures import scores
from analysis.figures.chart import name_of
from analysis.figures.gain import HOPS, LOOKAHEAD, gain_figures
from analysis.figures.joint_actions import joint_action_maps
from analysis.figures.losses import loss_causes
from analysis.figures.panels import describe
from analysis.gain_model import FEWEST_VALUES, PARAMETERS, GainFit, fit_gain_model
from analysis.page import Section, number, write_page
from analysis.results import FAILED, PENDING, Results
from analysis.statistics import lower_is_better
from scenarios.errors import InputError

LEARNING_SCORES = [
    "return_mean",
    "length_mean",
    "success_rate",
    "send_rate",
    "delivery_ratio",
    "modes",
    "joint_entropy",
]
CHANNEL_SCORES = ["delivery_ratio", "goodput_mbps", "delay_us_mean"]


def write_report(folder: Path) -> list[str]:
    """Write summary.csv, differences.csv, report.html and the figures. Returns the report's cautions."""
    results = Results.read(folder)
    manifest = results.manifest
    if manifest.score not in results.runs:
        raise InputError(f"{folder / 'results.csv'} lacks the column {manifest.score}")
    target = tables.choose_target(results)
    summary, differences = tables.summarise(results, target), tables.differences(results)
    write_table(folder / "summary.csv", summary)
    write_table(folder / "differences.csv", differences, digits=6)
    notes = list(cautions(results, summary))
    sections = itertools.chain(
        [_failures(results)],
        _figures(results, summary),
        _gain_models(results),
        [_scores(results, summary, target), _differences(results, differences)],
    )
    direction = "lower" if lower_is_better(manifest.score) else "higher"
    subtitle = (
        f"Task: {manifest.task}. {len(results.finished)} of {len(results.runs)} runs finished. "
        f"The score is {manifest.score}, and {direction} is better. Run with channelsim {manifest.version}."
    )
    write_page(folder / "report.html", manifest.title, subtitle, notes, sections)
    return notes


def _failures(results: Results) -> Section:
    failed = results.runs[results.runs["status"] == FAILED].filter([*results.point, "seed", "eval_seed", "error"])
    return Section("Failed runs", "Running the study again tries these anew.", [failed] if len(failed) else [])


def _figures(results: Results, summary: pd.DataFrame) -> Iterator[Section]:
    keys, score = results.manifest.keys, results.manifest.score
    arms = list(summary["arm"].unique())
    if not (curves := tables.mean_curves(results)).empty:
        yield Section("Learning curves", charts=scores.learning_curves(curves, arms, keys, score))
    second = "goodput_mbps" if results.manifest.task == "measure" else "send_rate"
    predicted = [name.removeprefix("theory_") for name in results.scores if name.startswith("theory_")]
    for name in dict.fromkeys([score, second, *predicted]):
        if name == score or (name in summary and (summary[name].nunique() > 1 or name in predicted)):
            sweeps = [scores.score_against(summary, arms, keys, key, name) for key in keys]
            alone = [] if keys else scores.arms_side_by_side(summary, tables.seed_scores(results), arms, name)
            maps = scores.heat_maps(summary, keys, name) if name == score else []
            yield Section(name_of(name), charts=itertools.chain(*sweeps, alone, maps))
    yield Section("Loss causes", charts=loss_causes(summary, keys))
    yield Section("Joint actions", charts=joint_action_maps(results))


def _scores(results: Results, summary: pd.DataFrame, target: float | None) -> Section:
    manifest = results.manifest
    table = summary[[*results.point, "seeds", *(name for name in (FAILED, PENDING) if summary[name].any())]].copy()
    for name in dict.fromkeys(
        [manifest.score, "auc", *(CHANNEL_SCORES if manifest.task == "measure" else LEARNING_SCORES)]
    ):
        if name in summary and summary[name].notna().any():
            table[name] = list(map(number, summary[name], summary[f"{name}_ci95"]))
        if f"theory_{name}" in summary:
            table[f"{name}, closed form"] = summary[f"theory_{name}"].map(number)
    text = "Means with 95% intervals over seeds (Student's t). summary.csv holds every score."
    if target is not None:
        steps = map(number, summary["steps_to_target"], summary["steps_to_target_ci95"])
        reached = zip(steps, summary["reached"].fillna(0), summary["seeds"], strict=True)
        column = [f"{mean} ({count:.0f} of {seeds})" if count else "not reached" for mean, count, seeds in reached]
        table.insert(table.columns.get_loc(manifest.score) + 1, f"steps to reach {target:g}", column)
        text += (
            " auc is the area under the learning curve over its length, so the mean score during training."
            " Steps to reach a score count only the seeds that reached it."
        )
        if manifest.target is None:
            share = f"{tables.DEFAULT_TARGET_SHARE:.0%}"
            text += f" The study names no target, so this one lies {share} of the way from the start to the best point."
    return Section("Table of scores", text, [table])


def _differences(results: Results, differences: pd.DataFrame) -> Section:
    table = differences.drop(columns=["low", "high"])
    table["difference"] = list(map(number, differences["difference"], differences["high"] - differences["difference"]))
    text = (
        "Each arm minus the one it is set against, with Welch's 95% interval over seeds. The verdict is on the first "
        "arm, and needs an interval that excludes zero. Intervals are not widened for the number of comparisons: "
        "between equal arms, about one in twenty misleads."
    )
    by_measure = [rows for _, rows in table.groupby("measure", sort=False)]
    return Section("Differences between arms", text, by_measure)


def _gain_models(results: Results) -> Iterator[Section]:
    """One fit for each arm, and each setting of any further keys, that sweeps both k and l."""
    keys, score = results.manifest.keys, results.manifest.score
    if HOPS not in keys or LOOKAHEAD not in keys:
        return
    seeds = tables.seed_scores(results).dropna(subset=score)
    rest = [name for name in results.point if name not in (HOPS, LOOKAHEAD)]
    groups = seeds[(seeds[[HOPS, LOOKAHEAD]] != "").all(axis=1)].groupby(rest, sort=False)
    for index, (values, rows) in enumerate(groups, start=1):
        sign = -1 if lower_is_better(score) else 1
        samples = rows[[HOPS, LOOKAHEAD]].astype(float).astype(int).assign(score=sign * rows[score])
        heading = f"Gain model: {describe(dict(zip(rest, values, strict=True)))}"
        counts = samples[[HOPS, LOOKAHEAD]].nunique()
        if counts.min() < FEWEST_VALUES:
            text = f"The fit needs finished runs at {FEWEST_VALUES} or more values of each key."
            yield Section(heading, text, [counts.rename_axis("key").reset_index(name="values")])
            continue
        fit = fit_gain_model(samples[HOPS], samples[LOOKAHEAD], samples["score"])
        charts = gain_figures(samples, fit, f"-{index}" * (len(groups) > 1))
        yield Section(heading, _judge_fit(fit, "-" * (sign < 0) + score), _fit_tables(fit), charts)


def _judge_fit(fit: GainFit, score: str) -> str:
    text = (
        f"Fitted to single runs: {score} = J0 + As s + At t + Ast s t, where s = 1 - exp(-a k) and t = 1 - exp(-b l)."
    )
    if not fit.p_flat < 0.05:
        return f"{text} The fit is no better than a constant: these runs show no gain of this shape from k or l."
    if fit.p_lack_of_fit < 0.05:
        text += " The measured means stray from the model by more than the seeds explain, so its shape is not right."
    if loose := [name for name, v, e in zip(PARAMETERS, fit.values, fit.standard_errors, strict=True) if e > abs(v)]:
        text += f" These runs do not pin down {', '.join(loose)}."
    return text


def _fit_tables(fit: GainFit) -> list[pd.DataFrame]:
    parameters = dict(zip(PARAMETERS, map(number, fit.values, fit.standard_errors), strict=True))
    quality = {
        "R², runs": fit.r_squared,
        "R², means": fit.r_squared_of_means,
        "RMS error": fit.rmse,
        "spread between seeds": fit.seed_deviation,
        "p, against a constant": fit.p_flat,
        "p, lack of fit": fit.p_lack_of_fit,
    }
    return [
        pd.DataFrame([{"": "value ± standard error"} | parameters]),
        pd.DataFrame([{name: f"{value:.3g}".replace("nan", "") for name, value in quality.items()}]),
    ]
