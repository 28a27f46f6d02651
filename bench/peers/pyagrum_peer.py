#!/usr/bin/env python3
"""All marginals of a UAI model by one of pyAgrum's exact engines. Prints JSON.

The time covers triangulation, inference and reading the marginals, but not imports or loading the model.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyagrum
from uai_model import Factor, UaiModel, read_evidence, read_model

ENGINES = ("ShaferShenoyMRFInference", "LazyPropagation", "ShaferShenoyInference")


def add_variable(network: Any, cardinality: int) -> int:
    return int(network.add(pyagrum.RangeVariable(f"x{network.size()}", "", 0, cardinality - 1)))


def fill_tensor(tensor: Any, factor: Factor) -> None:
    """The first variable of a pyAgrum tensor changes fastest."""
    axes = [factor.scope.index(int(name.removeprefix("x"))) for name in reversed(tensor.names)]
    tensor.fillWith(factor.table.transpose(axes).ravel().tolist())


def merge_factors(factors: list[Factor]) -> list[Factor]:
    """Multiply the factors that share a scope, since pyAgrum rejects duplicates."""
    tables: dict[tuple[int, ...], np.ndarray] = {}
    for factor in factors:
        scope = tuple(sorted(factor.scope))
        tables[scope] = tables.get(scope, 1.0) * factor.table.transpose(np.argsort(factor.scope))
    return [Factor(list(scope), table) for scope, table in tables.items() if scope]


def build_markov_field(model: UaiModel) -> Any:
    """Each table is scaled to mean 1, which keeps the partition function within the range of double."""
    network = pyagrum.MarkovRandomField()
    for cardinality in model.cardinalities:
        add_variable(network, cardinality)
    network.beginTopologyTransformation()
    for factor in merge_factors(model.factors):
        tensor = network.addFactor([f"x{variable}" for variable in factor.scope])
        fill_tensor(tensor, Factor(factor.scope, factor.table / factor.table.mean()))
    network.endTopologyTransformation()
    return network


def build_bayesian_network(model: UaiModel) -> Any:
    network = pyagrum.BayesNet()
    for cardinality in model.cardinalities:
        add_variable(network, cardinality)
    for factor in model.factors:
        *parents, child = factor.scope
        for parent in parents:
            network.addArc(parent, child)
        fill_tensor(network.cpt(child), factor)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--evidence", type=Path)
    parser.add_argument("--engine", choices=ENGINES, required=True)
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    model = read_model(args.model)
    if args.engine != ENGINES[0] and not model.is_bayesian:
        parser.error(f"--engine {args.engine} needs a BAYES file")
    evidence = read_evidence(args.evidence) if args.evidence else {}
    network = build_markov_field(model) if args.engine == ENGINES[0] else build_bayesian_network(model)
    pyagrum.setNumberOfThreads(args.threads)

    begin = time.perf_counter()
    engine = getattr(pyagrum, args.engine)(network)
    engine.setNumberOfThreads(args.threads)
    for variable, value in evidence.items():
        engine.addEvidence(variable, value)
    engine.makeInference()
    posteriors = {v: engine.posterior(v) for v in range(len(model.cardinalities)) if v not in evidence}
    seconds = time.perf_counter() - begin

    marginals = {
        f"x[{variable}]={value}": probability
        for variable, posterior in posteriors.items()
        for value, probability in enumerate(posterior.tolist())
    }
    print(json.dumps({"seconds": seconds, "marginals": marginals}))


if __name__ == "__main__":
    main()
