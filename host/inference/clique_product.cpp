#include "host/inference/clique_product.hpp"

#include <algorithm>
#include <ranges>

namespace manychain {
namespace {

constexpr Eigen::Index max_block_entry_count = 2048;
constexpr std::size_t min_blocks_per_part = 8;
constexpr std::size_t max_part_count = 16;
constexpr std::size_t min_copied_size_ratio =
    64;  // of a clique to an input whose sums each part has a copy of

template <Scale TableScale, class Column, class Factor>
void multiply_column(Column&& column, const Factor& factor) {
  if constexpr (TableScale == Scale::linear) {
    column *= factor;
  } else {
    column += factor;
  }
}

}  // namespace

bool CliqueProduct::is_varying(const InputTable& input) const {
  return !outer_.empty() && std::ranges::find_first_of(input.scope, outer_) != input.scope.end();
}

bool CliqueProduct::is_large(const InputTable& input) const {
  return input.size * min_copied_size_ratio > block_count_ * block_row_count_ * cardinality_;
}

// Variables that all large inputs have come first, and divide the parts.
void CliqueProduct::order_outer_variables(Scope separator) {
  split_variable_count_ = 0;
  part_count_ = 1;
  for (std::uint32_t& variable : outer_) {
    const std::size_t part_count = part_count_ * graph_.cardinalities[variable];
    const auto can_split = [&](const InputTable& input) {
      return !is_large(input) || std::ranges::contains(input.scope, variable) || !is_varying(input);
    };
    if (part_count > max_part_count || part_count * min_blocks_per_part > block_count_ ||
        !std::ranges::all_of(inputs_, can_split))
      continue;
    part_count_ = part_count;
    std::rotate(&outer_[split_variable_count_++], &variable, &variable + 1);
  }
  row_strides_.clear();
  for (const std::uint32_t variable : outer_) row_strides_.push_back(graph_.get_stride(separator, variable));
}

template <class Visit>
void CliqueProduct::for_each_entry(const InputTable& input, Visit visit) {
  graph_.list_offsets(inner_, input.scope, offsets_);
  const std::size_t stride = graph_.get_stride(input.scope, variable_);
  std::size_t entry = 0;
  for (Eigen::Index value = 0; value < cardinality_; ++value) {
    for (const std::size_t offset : offsets_) visit(entry++, value * stride + offset);
  }
}

void CliqueProduct::reset(std::uint32_t variable, Scope separator, std::span<const InputTable> inputs,
                          Scale scale) {
  scale_ = scale;
  variable_ = variable;
  inputs_ = inputs;
  cardinality_ = graph_.cardinalities[variable];
  block_row_count_ = 1;
  std::size_t outer_count = separator.size();
  for (; outer_count > 0; --outer_count) {
    const Eigen::Index row_count = block_row_count_ * graph_.cardinalities[separator[outer_count - 1]];
    if (block_row_count_ > 1 && row_count * cardinality_ > max_block_entry_count) break;
    block_row_count_ = row_count;
  }
  inner_ = separator.subspan(outer_count);
  outer_.assign_range(separator.first(outer_count));
  block_count_ = static_cast<std::size_t>(graph_.count_states(outer_));
  order_outer_variables(separator);

  varying_.clear();
  exact_base_.assign(block_row_count_ * cardinality_, scale == Scale::linear ? 1 : 0);
  for (const auto& [index, input] : std::views::enumerate(inputs)) {
    if (!is_varying(input)) {
      for_each_entry(input, [&](std::size_t entry, std::size_t source) {
        exact_base_[entry] = scale == Scale::linear ? exact_base_[entry] * input.entries[source]
                                                    : exact_base_[entry] + input.entries[source];
      });
      continue;
    }
    VaryingInput& varying = varying_.emplace_back(index, graph_.get_stride(input.scope, variable));
    graph_.list_offsets(inner_, input.scope, varying.inner_offsets);
    const bool is_contiguous =
        std::ranges::equal(varying.inner_offsets, std::views::iota(0UZ, varying.inner_offsets.size()));
    varying.layout = is_contiguous ? Layout::contiguous : Layout::gathered;
    if (varying.inner_offsets.back() == 0) varying.layout = Layout::constant;
    for (const std::uint32_t outer : outer_)
      varying.outer_strides.push_back(graph_.get_stride(input.scope, outer));
    varying.is_shared =
        !std::ranges::contains(std::span(varying.outer_strides).first(split_variable_count_), 0);
  }
  base_.assign_range(exact_base_);
}

template <Scale TableScale>
void CliqueProduct::multiply_inputs(Block& block, const Cursor& cursor) const {
  for (Eigen::Index value = 0; value < cardinality_; ++value) {
    const auto get_entries = [&](std::size_t i) {
      return inputs_[varying_[i].index].entries + cursor.offsets[i] + value * varying_[i].value_stride;
    };
    double constant = TableScale == Scale::linear ? 1 : 0;
    for (std::size_t i = 0; i < varying_.size(); ++i) {
      if (varying_[i].layout == Layout::constant) multiply_column<TableScale>(constant, *get_entries(i));
    }
    auto column = block.col(value);
    const auto base = Eigen::ArrayXd::Map(&base_[value * block_row_count_], block_row_count_);
    if constexpr (TableScale == Scale::linear) {
      column = base * constant;
    } else {
      column = base + constant;
    }
    for (std::size_t i = 0; i < varying_.size(); ++i) {
      const double* const entries = get_entries(i);
      if (varying_[i].layout == Layout::contiguous)
        multiply_column<TableScale>(column, Eigen::ArrayXd::Map(entries, block_row_count_));
      if (varying_[i].layout != Layout::gathered) continue;
      for (double* product = column.data(); const std::size_t offset : varying_[i].inner_offsets)
        multiply_column<TableScale>(*product++, entries[offset]);
    }
  }
}

CliqueProduct::Block CliqueProduct::compute_block(std::size_t block, Cursor& cursor) const {
  cursor.entries.resize(base_.size());
  cursor.offsets.assign(varying_.size(), 0);
  cursor.first_row = 0;
  for (std::size_t position = outer_.size(); position-- > 0;
       block /= graph_.cardinalities[outer_[position]]) {
    const std::size_t rank = block % graph_.cardinalities[outer_[position]];
    cursor.first_row += rank * row_strides_[position];
    for (std::size_t i = 0; i < varying_.size(); ++i)
      cursor.offsets[i] += rank * varying_[i].outer_strides[position];
  }
  Block product(cursor.entries.data(), block_row_count_, cardinality_);
  scale_ == Scale::linear ? multiply_inputs<Scale::linear>(product, cursor)
                          : multiply_inputs<Scale::log>(product, cursor);
  return product;
}

void CliqueProduct::begin_sums() {
  first_sums_.clear();
  std::size_t size = part_count_ * base_.size() + cardinality_;
  for (auto varying = varying_.begin(); const InputTable& input : inputs_) {
    const bool has_copies = is_varying(input) && !varying++->is_shared;
    first_sums_.push_back(std::exchange(size, size + input.size * (has_copies ? part_count_ : 1)));
  }
  sums_.assign(size, 0);
}

void CliqueProduct::add_to_sums(std::size_t part, const Block& block, const Cursor& cursor) {
  Block(&sums_[part * base_.size()], block_row_count_, cardinality_) += block;
  for (Eigen::Index value = 0; value < cardinality_ && !varying_.empty(); ++value) {
    const auto column = block.col(value);
    const double total = column.sum();
    for (const auto& [i, input] : std::views::enumerate(varying_)) {
      double* const sums =
          &sums_[first_sums_[input.index] + (input.is_shared ? 0 : part * inputs_[input.index].size) +
                 cursor.offsets[i] + value * input.value_stride];
      if (input.layout == Layout::constant) *sums += total;
      if (input.layout == Layout::contiguous) Eigen::ArrayXd::Map(sums, block_row_count_) += column;
      if (input.layout != Layout::gathered) continue;
      for (const double* term = column.data(); const std::size_t offset : input.inner_offsets)
        sums[offset] += *term++;
    }
  }
}

Eigen::Map<Eigen::ArrayXd> CliqueProduct::end_sums() {
  const auto add_copies = [&](std::size_t first, std::size_t size) {
    Block copies(&sums_[first], static_cast<Eigen::Index>(size), static_cast<Eigen::Index>(part_count_));
    for (Eigen::Index part = 1; part < copies.cols(); ++part) copies.col(0) += copies.col(part);
  };
  add_copies(0, base_.size());
  for (const VaryingInput& input : varying_) {
    if (!input.is_shared) add_copies(first_sums_[input.index], inputs_[input.index].size);
  }
  for (const auto& [index, input] : std::views::enumerate(inputs_)) {
    if (is_varying(input)) continue;
    for_each_entry(input, [&](std::size_t entry, std::size_t target) {
      sums_[first_sums_[index] + target] += sums_[entry];
    });
  }
  Eigen::Map<Eigen::ArrayXd> marginal(&sums_[part_count_ * base_.size()], cardinality_);
  marginal = Block(sums_.data(), block_row_count_, cardinality_).colwise().sum().transpose();
  return marginal;
}

}  // namespace manychain
