import numpy as np
import pytest

from analysis.gain_model import fit_gain_model

HOPS, LOOKAHEAD = (axis.ravel() for axis in np.meshgrid(range(1, 6), range(1, 6), range(3))[:2])


def paper_formula(hops, lookahead):
    spatial, temporal = 1 - np.exp(-0.8 * hops), 1 - np.exp(-0.4 * lookahead)
    return 6 * spatial + 3 * temporal + 2 * spatial * temporal


def noise(deviation):
    return np.random.default_rng(0).normal(0, deviation, len(HOPS))


def test_exact_scores_give_back_the_parameters():
    fit = fit_gain_model(HOPS, LOOKAHEAD, paper_formula(HOPS, LOOKAHEAD) - 50)
    assert fit.values == pytest.approx([-50, 6, 3, 2, 0.8, 0.4], abs=1e-4)
    assert fit.gain(2, 7) == pytest.approx(paper_formula(2, 7), abs=1e-4)
    assert fit.r_squared == pytest.approx(1)


def test_noisy_scores_fit_within_the_stated_errors():
    fit = fit_gain_model(HOPS, LOOKAHEAD, paper_formula(HOPS, LOOKAHEAD) + noise(0.1))
    assert (abs(fit.values - [0, 6, 3, 2, 0.8, 0.4]) < 3 * fit.standard_errors).all()
    assert fit.seed_deviation == pytest.approx(0.1, rel=0.25)
    assert fit.p_flat < 1e-6 < 0.05 < fit.p_lack_of_fit


def test_noise_alone_is_not_a_finding():
    assert fit_gain_model(HOPS, LOOKAHEAD, noise(1)).p_flat > 0.05


def test_a_peak_is_reported_as_the_wrong_shape():
    assert fit_gain_model(HOPS, LOOKAHEAD, -((HOPS - 3.0) ** 2) + noise(0.1)).p_lack_of_fit < 1e-6
