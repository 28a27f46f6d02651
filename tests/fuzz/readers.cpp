#include "tests/fuzz/readers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <sstream>

#include "host/core/text.hpp"
#include "host/inference/junction_tree.hpp"
#include "host/inference/order_search.hpp"
#include "host/io/counts.hpp"
#include "host/io/design.hpp"
#include "host/io/incomplete.hpp"
#include "host/io/json_data.hpp"
#include "host/io/matrix.hpp"
#include "host/io/network.hpp"
#include "host/io/uai.hpp"
#include "host/runtime/thread_pool.hpp"
#include "manychain/errors.hpp"

namespace manychain::test {
namespace {

void require(bool is_satisfied, const char* what) {
  if (!is_satisfied) throw std::logic_error(what);
}

std::string decode_text(const std::string& bytes) {
  Source source(bytes, "input");
  return read_text(source);
}

bool all_finite(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

void check_design(const std::string& text, const RegressionOptions& options) {
  const Design design = read_design({text, "input"}, options);
  require(!design.successes.empty() && design.values.size() == design.names.size() * design.successes.size(),
          "shape");
  require(all_finite(design.values), "design");
}

void check_counts(const std::string& text, bool drop_missing, const CountLayout& layout) {
  const Counts counts = read_counts({text, "input"}, drop_missing, layout);
  require(counts.cells.size() == std::size_t{counts.row_count} * counts.column_count, "shape");
  require(all_finite(counts.cells) && std::ranges::min(counts.cells) >= 0, "counts");
}

void read_network(const std::string& text, std::optional<SimilarNames> similar_names) {
  const std::size_t separator = text.find('|');
  NetworkReader reader({text.substr(0, separator), "input"}, similar_names);
  if (separator != std::string::npos) reader.add_inspections({text.substr(separator + 1), "inspections"});
  const Network network = std::move(reader).finish();
  for (const auto& [from, to] : network.edges) require(from < to && to < network.inspections.size(), "edge");
}

void run_selected_reader(unsigned char choice, const std::string& text) {
  const bool drop_missing = (choice & 8) != 0;
  const bool has_options = (choice & 64) != 0;
  switch (choice % 8) {
    case 0:
      if (has_options) return check_design(text, {.numeric = {"x"}, .decimal_mark = DecimalMark::comma});
      return check_design(text, {.drop_missing = drop_missing});
    case 1:
      return check_design(
          text, {.success = "a", .predictors = {"x"}, .categorical = {"x"}, .drop_missing = drop_missing});
    case 2:
      return check_counts(text, drop_missing,
                          has_options
                              ? CountLayout{.totals = Totals::drop, .decimal_mark = DecimalMark::point}
                              : CountLayout{});
    case 3:
      return read_network(text, has_options ? std::optional(SimilarNames::merge) : std::nullopt);
    case 4:
      return require(all_finite(parse_square_matrix(text, "input", {"Intercept", "x"})), "matrix");
    case 5:
      return require(encode_incomplete_table(read_table({text, "input"}), {.drop_missing = drop_missing})
                         .problem.response.allFinite(),
                     "response");
    case 6:
      if (drop_missing) return require(!read_init({text, "input"}).empty(), "init");
      if (has_options) return require(!read_points({text, "input"}).empty(), "points");
      return static_cast<void>(parse_json_data(text, "input"));
    default:
      return check_design(text, {.drop_missing = drop_missing, .intercept = false});
  }
}

void check_inference(const FactorGraph& graph) {
  const Monitor monitor;
  const std::optional<PrunedGraph> pruned = prune(graph);
  const std::optional<EliminationTree> tree = pruned ? find_elimination_tree(*pruned, monitor) : std::nullopt;
  if (!tree || tree->entry_count > 1 << 20) return;
  ThreadPool workers(1);
  JunctionTree inference(*pruned, *tree, workers, monitor);
  const double log_partition = inference.get_log_partition();
  if (std::isinf(log_partition)) return;
  const JunctionTree::Solution solution = std::move(inference).solve();
  require(graph.log_density(solution.mode) <= log_partition + 1e-6, "mode");
  require(all_finite(solution.marginals.items), "marginals");
}

}  // namespace

bool read_as_csv(const std::string& bytes) {
  try {
    if (!bytes.empty()) run_selected_reader(bytes[0], decode_text(bytes.substr(1)));
    return !bytes.empty();
  } catch (const InputError&) {
    return false;
  }
}

bool read_as_uai(const std::string& bytes) {
  try {
    const std::size_t separator = bytes.find('|');
    const bool has_options = bytes.starts_with('#');
    const FactorGraph graph =
        parse_uai(decode_text(bytes.substr(0, separator)), "input",
                  has_options ? UaiOptions{TableOrder::pyagrum, TableScale::log} : UaiOptions{});
    const Evidence evidence =
        separator == std::string::npos
            ? Evidence()
            : parse_evidence(decode_text(bytes.substr(separator + 1)), "evidence", graph);
    if (std::accumulate(graph.cardinalities.begin(), graph.cardinalities.end(), 1.0, std::multiplies()) < 1e4)
      check_inference(condition(graph, evidence).graph);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace manychain::test
