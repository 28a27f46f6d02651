#include "host/inference/junction_tree.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace manychain {
namespace {

using Block = CliqueProduct::Block;
using Column = Eigen::Map<Eigen::ArrayXd>;

constexpr double min_linear_product = 1e-280;
constexpr double entries_per_report = 1 << 22;
constexpr double pass_count = 3;

// Eigen's exponential does not return 0 for minus infinity.
template <class Array>
void exponentiate(Array&& entries) {
  entries = entries.unaryExpr([](double entry) { return entry < -746 ? 0 : std::exp(entry); });
}

// Makes each row's largest entry 0, unless all are minus infinity, and then exponentiates.
void exponentiate_rows(Block& block, Column maxima) {
  maxima = block.col(0).max(std::numeric_limits<double>::lowest());
  for (Eigen::Index value = 1; value < block.cols(); ++value) maxima = maxima.max(block.col(value));
  block.colwise() -= maxima;
  exponentiate(block);
}

double find_min_positive(const Column& entries) {
  const double smallest = entries.minCoeff();
  return smallest > 0 ? smallest : (entries > 0).select(entries, infinity).minCoeff();
}

// Page faults would otherwise take a third of the time.
void request_huge_pages(double* entries, std::size_t count) {
  constexpr std::size_t page_bytes = 2 << 20;
  void* first = entries;
  std::size_t bytes = count * sizeof(double);
  if (std::align(page_bytes, page_bytes, first, bytes) != nullptr) madvise(first, bytes, MADV_HUGEPAGE);
}

}  // namespace

// The downward pass also holds the sums of one clique's inputs.
double JunctionTree::estimate_bytes(const EliminationTree& tree) {
  return sizeof(double) * (tree.row_count + std::min(tree.row_count, 2 * tree.max_table_size));
}

JunctionTree::JunctionTree(const PrunedGraph& graph, const EliminationTree& tree, kernels::Workers& workers,
                           const Monitor& monitor)
    : graph_(graph),
      tree_(tree),
      workers_(workers),
      monitor_(monitor),
      first_rows_{0},
      message_scales_(tree.size()),
      product_(graph) {
  for (std::size_t clique = 0; clique < tree.size(); ++clique)
    first_rows_.push_back(first_rows_.back() +
                          static_cast<std::size_t>(graph.count_states(tree.separators[clique])));
  messages_ = std::make_unique_for_overwrite<double[]>(first_rows_.back());  // NOLINT(*-c-arrays)
  request_huge_pages(messages_.get(), first_rows_.back());
  for (const Scale scale : {Scale::linear, Scale::log}) {
    load_factors(scale);
    if (pass_upward(Reduction::sum)) return;
  }
}

void JunctionTree::load_factors(Scale scale) {
  scale_ = scale;
  factor_entries_.clear();
  factor_log_scale_ = graph_.log_constant;
  for (std::size_t factor = 0; factor < graph_.scopes.size(); ++factor) {
    const double largest = std::ranges::max(graph_.log_weights[factor]);
    factor_log_scale_ += largest;
    for (const double log_weight : graph_.log_weights[factor]) {
      // A positive weight stays positive, so that the upward pass sees its underflow.
      const double floor = std::isinf(log_weight) ? 0 : std::numeric_limits<double>::min();
      factor_entries_.push_back(scale == Scale::log ? log_weight - largest
                                                    : std::max(std::exp(log_weight - largest), floor));
    }
  }
}

Column JunctionTree::get_message(std::size_t clique) const {
  return {&messages_[first_rows_[clique]],
          static_cast<Eigen::Index>(first_rows_[clique + 1] - first_rows_[clique])};
}

void JunctionTree::list_inputs(std::size_t clique) {
  inputs_.clear();
  for (const std::uint32_t factor : tree_.factors[clique]) {
    inputs_.push_back({graph_.scopes[factor], &factor_entries_[graph_.log_weights.starts[factor]],
                       graph_.log_weights[factor].size()});
  }
  for (const std::uint32_t child : tree_.children[clique])
    inputs_.emplace_back(tree_.separators[child], get_message(child).data(), get_message(child).size());
}

void JunctionTree::select_clique(std::size_t clique) {
  list_inputs(clique);
  product_.reset(tree_.variables[clique], tree_.separators[clique], inputs_, scale_);
  visited_entry_count_ +=
      static_cast<double>(get_message(clique).size() * graph_.cardinalities[tree_.variables[clique]]);
  if (visited_entry_count_ < next_report_entry_count_) return;
  next_report_entry_count_ = visited_entry_count_ + std::min(entries_per_report, tree_.entry_count / 16);
  monitor_.report(std::min(1.0, visited_entry_count_ / (pass_count * tree_.entry_count)));
}

template <class Visit>
void JunctionTree::for_each_block(Visit visit) {
  const std::size_t blocks_per_part = product_.get_block_count() / product_.get_part_count();
  const auto visit_part = [&](std::size_t part, CliqueProduct::Cursor& cursor) {
    for (std::size_t index = 0; index < blocks_per_part; ++index) {
      Block block = product_.compute_block(part * blocks_per_part + index, cursor);
      visit(part, block, cursor);
      if (index % 1024 == 1023) monitor_.check();
    }
  };
  if (product_.get_part_count() == 1) return visit_part(0, cursor_);
  workers_.distribute(product_.get_part_count(), [&](const auto& claim) {
    CliqueProduct::Cursor cursor;
    for (std::size_t part = 0; claim(part);) visit_part(part, cursor);
  });
}

bool JunctionTree::pass_upward(Reduction reduction) {
  struct Range {
    double min_positive = infinity;
    double max = -infinity;
  };
  std::vector<double> min_entries(tree_.size());  // of each message, on the linear scale
  std::vector<Range> ranges;
  long double log_partition = factor_log_scale_;
  const bool is_linear = scale_ == Scale::linear;
  for (std::size_t clique = 0; clique < tree_.size(); ++clique) {
    select_clique(clique);
    double min_product = 1;
    for (std::size_t i = 0; is_linear && i < tree_.factors[clique].size(); ++i)
      min_product *= find_min_positive({inputs_[i].entries, static_cast<Eigen::Index>(inputs_[i].size)});
    for (const std::uint32_t child : tree_.children[clique]) min_product *= min_entries[child];
    if (is_linear && min_product < min_linear_product) return false;

    Column message = get_message(clique);
    ranges.assign(product_.get_part_count(), {});
    for_each_block([&](std::size_t part, Block& block, const CliqueProduct::Cursor& cursor) {
      Column rows(&message[static_cast<Eigen::Index>(cursor.first_row)], block.rows());
      if (reduction == Reduction::sum && !is_linear) exponentiate_rows(block, rows);
      auto total = block.col(0);
      for (Eigen::Index value = 1; value < block.cols(); ++value) {
        if (reduction == Reduction::sum) total += block.col(value);
        if (reduction == Reduction::max) total = total.max(block.col(value));
      }
      if (reduction == Reduction::sum && !is_linear) {
        rows += total.unaryExpr([](double sum) { return std::log(sum); });
      } else {
        rows = total;
      }
      ranges[part].max = std::max(ranges[part].max, rows.maxCoeff());
      if (is_linear) ranges[part].min_positive = std::min(ranges[part].min_positive, find_min_positive(rows));
    });
    const double largest = message_scales_[clique] = std::ranges::max(ranges, {}, &Range::max).max;
    log_partition += is_linear ? std::log(largest) : largest;
    if (std::isinf(log_partition)) break;
    min_entries[clique] = std::ranges::min(ranges, {}, &Range::min_positive).min_positive / largest;
    if (is_linear) message *= 1 / largest;
    if (!is_linear) message -= largest;
  }
  log_partition_ = static_cast<double>(log_partition);
  return true;
}

// Each message is replaced by the factor that turns the clique's product into its probabilities.
void JunctionTree::pass_downward(Solution& solution) {
  const bool is_linear = scale_ == Scale::linear;
  const auto replace_message = [&](std::size_t clique, const auto& probabilities) {
    Column message = get_message(clique);
    const double scale = message_scales_[clique];
    if (is_linear) {
      message = probabilities / (message * scale).max(std::numeric_limits<double>::min());
    } else {
      message = probabilities.binaryExpr(message, [&](double probability, double log_weight) {
        return probability > 0 ? std::log(probability) - log_weight - scale : -infinity;
      });
    }
  };
  long double mean_log_density = graph_.log_constant;
  for (std::size_t clique = tree_.size(); clique-- > 0;) {
    if (tree_.separators[clique].empty()) replace_message(clique, Eigen::Array<double, 1, 1>(1));
    select_clique(clique);
    product_.begin_sums();
    const Column message = get_message(clique);
    for_each_block([&](std::size_t part, Block& block, const CliqueProduct::Cursor& cursor) {
      const auto rows = message.segment(static_cast<Eigen::Index>(cursor.first_row), block.rows());
      if (is_linear) {
        block.colwise() *= rows;
      } else {
        exponentiate(block.colwise() += rows);
      }
      product_.add_to_sums(part, block, cursor);
    });
    const Column marginal = product_.end_sums();
    // Renormalize, or rounding errors would accumulate along a long path.
    const double total = marginal.sum();
    Column(&solution.marginals.items[solution.marginals.starts[tree_.variables[clique]]], marginal.size()) =
        marginal / total;
    std::size_t input = 0;
    for (const std::uint32_t factor : tree_.factors[clique]) {
      for (const auto& [sum, log_weight] :
           std::views::zip(product_.get_sums(input++), graph_.log_weights[factor]))
        mean_log_density += sum > 0 ? sum / total * log_weight : 0;
    }
    for (const std::uint32_t child : tree_.children[clique]) {
      const std::span<const double> sums = product_.get_sums(input++);
      replace_message(child, Eigen::ArrayXd::Map(sums.data(), std::ssize(sums)) * (1 / total));
    }
  }
  solution.mean_log_density = static_cast<double>(mean_log_density);
}

template <class Choose>
Assignment JunctionTree::trace_back(Choose choose) {
  Assignment state(graph_.cardinalities.size());
  std::vector<long double> weights;
  for (std::size_t clique = tree_.size(); clique-- > 0;) {
    const std::uint32_t variable = tree_.variables[clique];
    weights.assign(graph_.cardinalities[variable], scale_ == Scale::linear ? 1 : 0);
    list_inputs(clique);
    for (const InputTable& input : inputs_) {
      std::size_t entry = 0;
      for (const std::uint32_t other : input.scope)
        entry = entry * graph_.cardinalities[other] + state[other];
      const std::size_t stride = graph_.get_stride(input.scope, variable);
      for (long double& weight : weights) {
        weight = scale_ == Scale::linear ? weight * input.entries[entry] : weight + input.entries[entry];
        entry += stride;
      }
    }
    state[variable] = static_cast<std::uint32_t>(choose(weights));
  }
  for (std::uint32_t variable = 0; variable < state.size(); ++variable)
    state[variable] = graph_.get_value(variable, state[variable]);
  return state;
}

Assignment JunctionTree::draw(RandomSource& random) {
  return trace_back([&](std::vector<long double>& weights) {
    const long double largest = std::ranges::max(weights);
    for (long double& weight : weights)
      weight = scale_ == Scale::linear ? weight : std::exp(weight - largest);
    long double rest = random.uniform() * std::ranges::fold_left(weights, 0.0L, std::plus());
    std::size_t chosen = 0;
    for (std::size_t rank = 0; rank < weights.size() && rest > 0; rest -= weights[rank++]) {
      if (weights[rank] > 0) chosen = rank;
    }
    return chosen;
  });
}

void JunctionTree::for_each_conditional(const ConditionalVisitor& visit) {
  for (std::size_t clique = 0; clique < tree_.size(); ++clique) {
    select_clique(clique);
    for_each_block([&](std::size_t /*part*/, Block& block, CliqueProduct::Cursor& cursor) {
      cursor.totals.resize(block.rows());
      Column totals(cursor.totals.data(), block.rows());
      if (scale_ == Scale::log) exponentiate_rows(block, totals);
      totals = block.col(0);
      for (Eigen::Index value = 1; value < block.cols(); ++value) totals += block.col(value);
      totals = totals.max(std::numeric_limits<double>::min()).inverse();
      block.colwise() *= totals;
      visit(clique, cursor.first_row, block);
    });
  }
}

JunctionTree::Solution JunctionTree::solve() && {
  Solution solution;
  for (const std::uint32_t cardinality : graph_.cardinalities)
    solution.marginals.add_row(std::views::repeat(1.0, cardinality));
  pass_downward(solution);
  load_factors(Scale::log);
  pass_upward(Reduction::max);
  solution.mode = trace_back([](const std::vector<long double>& weights) {
    return std::ranges::max_element(weights) - weights.begin();
  });
  return solution;
}

}  // namespace manychain
