// The claims about which site kernel is better, and about thinning.
#include <algorithm>

#include "host/claims/experiment_runner.hpp"
#include "host/models/uai_model.hpp"

namespace manychain {
namespace {

CompareOptions options_of(std::vector<std::string> kernels, const std::string& quantity,
                          std::vector<std::uint32_t> thin) {
  CompareOptions options;
  options.kernels = std::move(kernels);
  options.quantities = {quantity};
  options.thin = std::move(thin);
  options.warmup = 400;
  options.steps = 2000;
  options.exact = ExactChoice::always;
  return options;
}

ModelPointer one_site(std::vector<double> weights) {
  for (double& weight : weights) weight = std::log(weight);
  const auto values = static_cast<std::uint32_t>(weights.size());
  return make_uai_model({{values}, {{{0}, std::move(weights)}}}, {}, "one site");
}

const Ordering& first_over_second(const CompareResult& result, std::size_t better, std::size_t worse) {
  static const Ordering none;
  const auto found = std::ranges::find_if(result.orderings, [&](const Ordering& order) {
    return order.better == result.run.kernels[better].kernel &&
           order.worse == result.run.kernels[worse].kernel;
  });
  return found == result.orderings.end() ? none : *found;
}

void measure_dominance(ExperimentRunner& lab, const Model& potts) {
  const CompareResult rules = lab.compare(potts, options_of({"barker", "metropolis"}, "count-of-1s", {1}));
  lab.add({"Metropolis beats Barker", "variance ratio", Relation::below, 1}, rules.rows[1].ratio);
  lab.add_fact("Metropolis is Peskun-ordered above Barker", "in every move", true,
               first_over_second(rules, 1, 0).peskun);

  const CompareResult gibbs =
      lab.compare(potts, options_of({"gibbs", "metropolised-gibbs", "zdnam"}, "count-of-1s", {1}));
  lab.add({"Metropolised Gibbs beats Gibbs", "variance ratio", Relation::below, 1}, gibbs.rows[1].ratio);
  lab.add_fact("Metropolised Gibbs is Peskun-ordered above Gibbs", "in every move", true,
               first_over_second(gibbs, 1, 0).peskun);
  lab.add({"ZDNAM beats Gibbs", "variance ratio", Relation::below, 1}, gibbs.rows[2].ratio);
  lab.add_fact("ZDNAM dominates Gibbs", "for every function", true,
               first_over_second(gibbs, 2, 0).efficiency.value_or(false));
  lab.add_fact("ZDNAM is not Peskun-ordered above Gibbs", "in every move", false,
               first_over_second(gibbs, 2, 0).peskun);
}

void measure_one_site(ExperimentRunner& lab) {
  const CompareResult two =
      lab.compare(*one_site({0.4, 0.6}), options_of({"gibbs", "metropolis"}, "sum", {1, 2}));
  const CompareResult four =
      lab.compare(*one_site({49, 49, 1, 1}), options_of({"gibbs", "metropolis"}, "sum", {1}));
  lab.add({"Gibbs and Metropolis are not ordered", "ratio on (0.4, 0.6)", Relation::below, 1},
          two.rows[2].ratio);
  lab.add({"Gibbs and Metropolis are not ordered", "ratio on (49, 49, 1, 1)", Relation::above, 1},
          four.rows[1].ratio);
  lab.add({"On (0.4, 0.6): Metropolis", "variance", Relation::equal, 0.048}, two.rows[2].variance);
  lab.add({"On (0.4, 0.6): Gibbs", "variance", Relation::equal, 0.24}, two.rows[0].variance);
  lab.add({"Thinning by 2 reverses the order: Metropolis", "variance", Relation::equal, 1.248},
          two.rows[3].variance);
  lab.add({"Thinning by 2 reverses the order: Gibbs", "variance", Relation::equal, 0.48},
          two.rows[1].variance);
}

void measure_thinning(ExperimentRunner& lab, const Model& potts) {
  lab.begin("thinning");
  CompareOptions options = options_of({"gibbs"}, "equal-neighbours", {1, 10});
  options.record_cost = 10;
  const VarianceRow thinned = lab.compare(potts, options).rows[1];
  lab.add({"Thinning never lowers the variance", "ratio at stride 10", Relation::at_least, 1}, thinned.ratio);
  lab.add({"At equal cost it can", "ratio if a draw costs 10 steps", Relation::below, 1},
          thinned.ratio_at_equal_cost);
}

}  // namespace

void measure_ordering_claims(ExperimentRunner& lab) {
  lab.begin("comparing kernels");
  const ModelPointer potts = make_potts({2, 3, 3, 0.5});
  measure_dominance(lab, *potts);
  measure_one_site(lab);
  measure_thinning(lab, *potts);
}

}  // namespace manychain
