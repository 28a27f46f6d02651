"""Draws in NumPy, ArviZ and R."""

import json
import subprocess
import sys

import manychain
import numpy as np
import pytest

needs_arviz = pytest.mark.skipif(sys.version_info < (3, 12), reason="ArviZ 1.x needs Python 3.12")

MEANS_IN_R = """
draws <- posterior::as_draws_df(read.csv("draws.csv", check.names = FALSE, encoding = "UTF-8"))
weights <- if (is.null(weights(draws))) rep(1, nrow(draws)) else weights(draws)
means <- sapply(posterior::variables(draws), function(name) weighted.mean(draws[[name]], weights))
cat(sprintf("[%d, %d, [%s]]", posterior::nchains(draws), posterior::niterations(draws),
            paste(format(means, digits = 17), collapse = ",")))
"""

SD_IN_R = """
draws <- posterior::as_draws_df(read.csv("draws.csv", check.names = FALSE))
cat(as.numeric(posterior::summarise_draws(draws, "sd")$sd[1]))
"""


@pytest.fixture(params=["hmc", "tempered-gibbs"])
def run(request, frame):
    model = (
        {"model": "probit", "data": frame}
        if request.param == "hmc"
        else {"model": "potts", "data": "2x3", "values": 3, "coupling": 0.7}
    )
    return lambda **options: manychain.sample(**model, kernel=request.param, seed=1, mcse=0.02, **options)


def test_r_means_match_summary(run):
    fit = run(draws="draws.csv", thin=2, weighted_draws=True)
    chains, iterations, means = json.loads(subprocess.check_output(["Rscript", "-e", MEANS_IN_R]))
    assert (chains, iterations) == (fit.run["chains"], fit.run["steps"] // 2)
    assert np.allclose(means, fit.summary()["mean"], rtol=1e-10, atol=0)


def test_tempered_draws_have_target_sd_when_read_without_weights():
    options = {"dimension": 2, "correlation": 0, "kernel": "tempered-gibbs", "seed": 1}
    manychain.sample("gaussian", draws="draws.csv", **options)
    fit = manychain.sample("gaussian", draws="draws.npz", **options)
    sds = [
        float(subprocess.check_output(["Rscript", "-e", SD_IN_R])),
        np.load("draws.npz")["draws"][:, :, 0].std(),
        fit.draws["x[1]"].std(),
        fit.draws.to_frame()["x[1]"].std(),
        float(fit.to_arviz().posterior["x"][:, :, 0].std()),
    ]
    assert sds == pytest.approx([1] * len(sds), abs=0.03)
    assert np.ptp(fit.draws.weights) == 0

    weighted = manychain.sample("gaussian", keep_draws=True, weighted_draws=True, **options).draws
    assert weighted["x[1]"].std() > 1.1
    assert np.average(weighted["x[1]"] ** 2, weights=weighted.weights) ** 0.5 == pytest.approx(1, abs=0.03)
    assert np.array_equal(fit.to_arviz(resample=False).posterior["x"], weighted.values)


@pytest.mark.parametrize("weighted", [False, True])
def test_draw_files_match_draws_in_memory(run, weighted):
    expected = run(keep_draws=True, draws_chains=7, weighted_draws=weighted).draws
    run(draws="draws.npz", draws_chains=7, weighted_draws=weighted)
    run(draws="draws.csv", draws_chains=7, weighted_draws=weighted)
    arrays = np.load("draws.npz")
    assert list(arrays["names"]) == expected.names
    assert arrays["draws"].shape[0] == 7
    assert np.array_equal(arrays["draws"], expected.values)
    assert np.array_equal(arrays.get("log_weight"), expected.statistics.get("log_weight"))
    assert np.array_equal(np.loadtxt("draws.csv", delimiter=",", skiprows=1)[:, 3:], expected.to_frame())


@needs_arviz
def test_arviz_means_match_summary(run):
    import arviz

    fit = run(keep_draws=True)
    tree = fit.to_arviz()
    assert set(tree.children) == {"posterior", "sample_stats"}
    means = arviz.summary(tree, kind="stats", round_to="none")["mean"]
    summary = fit.summary()
    assert list(means.index) == list(summary.index)
    tolerance = 1e-12 if fit.draws.weights is None else summary["mcse"]  # resampling adds noise
    assert (abs(means - summary["mean"]) < tolerance).all()


@needs_arviz
def test_arviz_tree_has_arrays_statistics_and_sanitized_names(frame):
    tree = manychain.sample("gaussian", dimension=3, kernel="hmc", keep_draws=True, seed=1).to_arviz()
    assert tree.posterior["x"].shape[2:] == (3,)
    assert tree.sample_stats["diverging"].dtype == bool
    assert float((tree.sample_stats["lp"] + (tree.posterior["x"] ** 2).sum("x_dim_0") / 2).std()) < 1e-4
    assert 0.6 < tree.sample_stats["acceptance_rate"].mean() < 1

    renamed = frame.rename(columns={"x1": "chain", "x2": "km/h"})
    assert {"chain_", "km_h"} < set(manychain.sample("probit", renamed, keep_draws=True).to_arviz().posterior)


def test_to_arviz_requires_keep_draws():
    with pytest.raises(manychain.InputError, match="keep_draws"):
        manychain.sample("gaussian").to_arviz()
