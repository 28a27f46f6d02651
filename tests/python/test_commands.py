import html
import io
import json
import os
import re
import signal
import subprocess
import threading
from pathlib import Path

import manychain
import numpy as np
import pandas as pd
import pytest
from conftest import BUILD
from manychain import options
from manychain.data import to_arrays

SCHOOLS = {"J": 3, "y": np.array([1, 4, 2]), "sigma": [2.0, 2, 3]}


def get_quantities(result):
    return result.to_dict()["quantities"]


def test_table_inputs_match_program(frame, program):
    expected = program("sample probit data.csv --seed 1 --prior-sd 10")["quantities"]
    for data in [
        "data.csv",
        io.StringIO(frame.to_csv()),
        frame,
        frame.convert_dtypes(),
        frame.astype({"group": "category"}).set_axis(range(120, 0, -1)),
        frame.to_dict("list"),
        frame.to_records(index=False),
        (frame.drop(columns="y"), frame["y"] == "Yes"),
    ]:
        assert get_quantities(manychain.sample("probit", data, seed=1, prior_sd=10)) == expected


def test_arrays_and_prior_covariance_match_program(frame, program):
    np.savetxt("prior.csv", 4 * np.eye(3) + 1, delimiter=",")
    expected = program("sample logit data.csv --seed 1 --predictors x1,x2 --prior-covariance prior.csv")
    data = (np.asfortranarray(frame[["x1", "x2"]]), (frame["y"] == "Yes").to_numpy(dtype=np.int8))
    assert (
        get_quantities(manychain.sample("logit", data, seed=1, prior_covariance=4 * np.eye(3) + 1))
        == expected["quantities"]
    )


def test_models_accept_simulated_data(program):
    network = manychain.simulate("network", seed=2, inspections="seen.csv")
    network.data.to_csv("edges.csv", index=False)
    exact = manychain.exact("network", network.data.to_numpy(), inspections=network.inspections)
    assert get_quantities(exact) == program("exact network edges.csv --inspections seen.csv")["quantities"]

    graph = manychain.simulate("uai", vertices=4, seed=2).data
    assert manychain.exact("uai", io.StringIO(graph), evidence={2: 1}).table().loc["x[2]=1", "mean"] == 1

    counts = manychain.simulate("zip", rows=5, columns=4, seed=2).data
    counts.to_csv("counts.csv", index=False)
    assert (
        get_quantities(manychain.sample("zip", counts.to_numpy(), seed=1))
        == program("sample zip counts.csv --seed 1")["quantities"]
    )

    incomplete = manychain.simulate("missing-covariates", rows=2000, coefficients=[2, -1], seed=2)
    mode = manychain.optimize("missing-covariates", incomplete.data).table()["estimate"]
    assert np.allclose(mode, incomplete.truth[mode.index], atol=0.2)


def test_compare_matches_program(program):
    expected = program(
        "compare potts 2x2 --values 3 --coupling 0.5 --kernels gibbs,zdnam --thin 1,2 --seed 1"
    )
    actual = manychain.compare(
        "potts", "2x2", values=3, coupling=0.5, kernels=["gibbs", "zdnam"], thin=[1, 2], seed=1
    )
    assert list(actual.table()["ratio_high"]) == [row["ratio_interval"][1] for row in expected["rows"]]
    assert actual.orderings().to_dict("records") == expected["orderings"]
    assert list(actual.table()) == list(pd.read_csv(io.StringIO(actual.render("csv"))))


def test_user_model_accepts_dict(program):
    model = "examples/models/eight_schools.hpp"
    expected = program(f"sample {model} - --seed 1", input=b'{"J": 3, "y": [1, 4, 2], "sigma": [2, 2, 3]}')
    assert get_quantities(manychain.sample(model, SCHOOLS, seed=1)) == expected["quantities"]
    for bad in ([1, None, 2], [1, np.nan, 2], [[1], [2, 3]], "142"):
        with pytest.raises(manychain.InputError, match="'y'"):
            manychain.sample(model, SCHOOLS | {"y": bad})


def test_stan_strings_parse_as_non_finite_numbers():
    arrays = to_arrays({"y": [[1, "Inf"], ["-Infinity", "+inf"]], "z": "NaN", "w": [np.inf, 2]})
    assert arrays["y"].tolist() == [[1, np.inf], [-np.inf, np.inf]]
    assert np.isnan(arrays["z"])
    assert arrays["w"].tolist() == [np.inf, 2]
    with pytest.raises(manychain.InputError, match="'y'"):
        to_arrays({"y": ["Inf", "2"]})


def test_saved_index_is_not_a_predictor(frame):
    indexed = pd.read_csv(io.StringIO(frame.to_csv()))
    assert get_quantities(manychain.optimize("logit", indexed)) == get_quantities(
        manychain.optimize("logit", frame)
    )
    with pytest.raises(manychain.InputError, match="'index' seems to number the rows"):
        manychain.optimize("logit", frame.sample(50, random_state=1).reset_index())


def test_dates_require_numeric_keyword(frame):
    days = np.arange(120) % 17
    dated = frame.assign(day=pd.Timestamp("1970-01-01") + pd.to_timedelta(days, unit="D"))
    with pytest.raises(manychain.InputError, match="dates or times.* numeric "):
        manychain.optimize("logit", dated)
    assert get_quantities(manychain.optimize("logit", dated, numeric=["day"])) == get_quantities(
        manychain.optimize("logit", frame.assign(day=days))
    )


def test_crosstab_margins_require_totals_keyword(frame):
    def fit(margins, **keywords):
        table = pd.crosstab(frame["group"], frame["y"], margins=margins, margins_name="Yhteensä")
        return get_quantities(manychain.sample("zip", table, seed=1, labels="none", **keywords))

    with pytest.raises(manychain.InputError, match="totals='drop'"):
        fit(margins=True)
    assert fit(margins=True, totals="drop") == fit(margins=False)


def test_open_file_keeps_extension():
    path = Path("model.LG")
    path.write_text("MARKOV 1 2 1 1 0 2 1 3")
    for keywords, expected in [({}, 1 / (1 + np.exp(-2))), ({"table_scale": "linear"}, 0.75)]:
        with path.open() as file:
            table = manychain.exact("uai", file, **keywords).table()
        assert table.loc["x[0]=1", "mean"] == pytest.approx(expected)


def test_quantity_name_may_contain_comma(frame):
    assert list(manychain.sample("probit", frame, quantities=["group[b,c]"]).summary().index) == [
        "group[b,c]"
    ]


@pytest.mark.parametrize(
    ("command", "keywords"),
    [
        ("sample", options.SampleOptions),
        ("compare", options.CompareOptions),
        ("exact", options.ExactOptions),
        ("optimize", options.OptimizeOptions),
        ("evaluate", options.ContinuousOptions),
        ("simulate", options.SimulateOptions),
        ("claims", options.DeviceOptions),
    ],
)
def test_typed_keywords_match_program_options(command, keywords):
    listed = re.findall(
        r"^  --([a-z-]+)", subprocess.check_output(["manychain", command, "--help"], text=True), re.M
    )
    assert {name.replace("-", "_") for name in listed} - {"format", "no_exact", "at"} == set(
        keywords.__annotations__
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"prior_sdd": 1}, "did you mean 'prior_sd'"),
        ({"chains": -1}, "^chains takes a whole number"),
        ({"response": "z"}, "'z'"),
        ({"chains": [1, 2]}, "one value"),
        ({"predictors": []}, "empty"),
        ({"drop_missing": "no"}, "True or False"),
        ({"chains": True}, "^chains takes a whole number"),
        ({"mcse": "small"}, "^mcse takes a number"),
        ({"device": "tpu"}, "there is no device 'tpu'"),
        ({"coupling": 1}, "^coupling does not apply to the probit model"),
        ({"draws_chains": 2}, "^draws_chains needs draws"),
        ({"response": "a\0b"}, "null character"),
        ({"draws": "no/such.csv"}, "cannot write"),
    ],
)
def test_bad_options_raise_value_error(frame, keywords, message):
    with pytest.raises(ValueError, match=message):
        manychain.sample("probit", frame, **keywords)


def test_messages_spell_options_as_keywords_and_keep_user_text():
    data = {"--prior-sd": [1, None, 3, 5], "y": [0, 1, 1, 0]}
    with pytest.raises(manychain.InputError, match="'--prior-sd'.* with drop_missing$"):
        manychain.optimize("probit", data)
    with pytest.warns(manychain.ManychainWarning, match="^drop_missing dropped.*'--prior-sd'"):
        mode = manychain.optimize("probit", data, drop_missing=True)
    assert mode.to_dict()["warnings"] == mode.warnings


def test_options_accept_numpy_scalars_and_integral_floats():
    fit = manychain.sample(
        "gaussian", dimension=np.int8(3), chains=1e2, seed=2**64 - 1, drop_missing=np.False_
    )
    assert (len(fit.summary()), fit.run["chains"], fit.run["seed"]) == (3, 100, 2**64 - 1)


def test_report_shows_call_that_reproduces_result(frame):
    fit = manychain.sample("probit", frame, prior_sd=2, report=Path("report.html"))
    call = html.unescape(re.search(r'id="command">([^<]*)', Path("report.html").read_text())[1])
    assert get_quantities(eval(call, {"manychain": manychain, "data": frame})) == get_quantities(fit)


def test_evaluate_accepts_points_in_every_form(frame, program):
    points = np.array([[0.3, -0.4], [1e200, 0]])
    Path("points.json").write_text(json.dumps({"params_r": points.tolist()}))
    expected = program("evaluate logit data.csv --predictors x1 --at points.json")["points"]
    for at in [points, points.tolist(), pd.DataFrame(points), {"params_r": points}, Path("points.json")]:
        result = manychain.evaluate("logit", frame, predictors="x1", at=at)
        assert result.to_dict()["points"] == expected
    assert np.array_equal(result.gradient, [expected[0]["gradient"], [np.nan, np.nan]], equal_nan=True)
    assert list(result.table()) == list(pd.read_csv(io.StringIO(result.render("csv"))))
    single = manychain.evaluate("logit", frame, predictors="x1", at=(0.3, -0.4))
    assert single.log_density.tolist() == [expected[0]["log_density"]]


def test_init_accepts_starts_in_every_form(program):
    Path("init.json").write_text('{"x": [3, -1]}')
    expected = program("sample gaussian --init init.json --seed 1")["quantities"]
    series = pd.Series({"x[1]": 3, "x[2]": -1})
    for init in [
        {"x": np.array([3, -1])},
        [{"x": (3, np.float32(-1))}],
        series,
        series.to_frame().T,
        "init.json",
    ]:
        assert get_quantities(manychain.sample("gaussian", init=init, seed=1)) == expected
    with pytest.raises(manychain.InputError, match="^init: there is no parameter 'z'"):
        manychain.sample("gaussian", init={"z": 1})


def test_missing_or_misaligned_rows_are_reported(frame):
    with pytest.raises(manychain.InputError, match="different indexes"):
        manychain.sample("probit", (frame[["x1"]], frame["y"][::-1]))
    frame.loc[4, "x2"] = None
    with pytest.raises(manychain.InputError, match="x2.*drop_missing"):
        manychain.sample("probit", frame)
    with pytest.warns(manychain.ManychainWarning, match="dropped 1 of 120 rows"):
        manychain.sample("probit", frame, drop_missing=True)


def test_untrusted_result_warns():
    with pytest.warns(manychain.UntrustedResultWarning, match="not converged") as caught:
        fit = manychain.sample(
            "potts", "6x6", kernel="gibbs", values=2, coupling=3, warmup=100, steps=100, seed=1
        )
    assert caught[0].filename == __file__
    assert not fit.converged
    assert "NOT TO BE TRUSTED" in fit._repr_html_()


def test_sigint_returns_partial_result(capsys):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        manychain.sample("gaussian", steps=10**9, checkpoint="saved", progress=True)
    partial = caught.value.result
    assert partial.partial
    assert np.allclose(partial.summary()["sd"], 1, atol=0.05)
    assert "sampling" in capsys.readouterr().err
    assert (
        manychain.sample("gaussian", steps=partial.run["steps"] + 1, checkpoint="saved").run["seed"]
        == partial.run["seed"]
    )


def test_names_are_escaped_in_html_and_plots(frame):
    name = r"<b>$\frac$"
    frame = frame.rename(columns={"x1": name})
    results = [manychain.sample("probit", frame, keep_draws=keep, seed=1) for keep in (False, True)]
    for result in [*results, manychain.compare("probit", frame, kernels="gibbs,hmc", chains=256, seed=1)]:
        assert "&lt;b&gt;" in result._repr_html_()
        figure = result.plot([name])
        figure.savefig("figure.png")
        axes = figure.axes[0]
        assert name in [axes.get_title("left"), *(label.get_text() for label in axes.get_yticklabels())]


def test_program_ignores_libraries_in_working_directory():
    Path("libstdc++.so.6").write_text("not a library")
    assert subprocess.run([BUILD / "bin/manychain", "--version"], check=False).returncode == 0


def test_demo_and_devices():
    assert [result.converged for result in manychain.demo(seed=1).values()] == [True, True]
    assert manychain.devices()["usable"].any()
