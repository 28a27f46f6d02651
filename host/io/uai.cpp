#include "host/io/uai.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/io/uai_order.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr double max_log_entry = 1e6;  // the samplers add log weights in single precision

// Splits text at white space and at comments, which run from # to the end of the line.
class Tokenizer {
 public:
  Tokenizer(std::string_view text, const std::string& source) : text_(text), source_(source) {}

  bool at_end() {
    while (position_ < text_.size() && is_separator(text_[position_])) {
      const bool is_comment = text_[position_] == '#';
      position_ = is_comment ? std::min(text_.find_first_of("\r\n", position_), text_.size()) : position_ + 1;
    }
    return position_ == text_.size();
  }

  // An upper bound for any count in the file, which prevents a corrupt header from causing a large
  // allocation.
  std::size_t get_max_remaining_count() const { return (text_.size() - position_ + 1) / 2; }

  std::string_view read_token(const char* expected) {
    if (at_end()) throw_input_error(fmt::format("the file ends where {} should be", expected));
    last_start_ = position_;
    while (position_ < text_.size() && !is_separator(text_[position_])) ++position_;
    return text_.substr(last_start_, position_ - last_start_);
  }

  std::uint32_t read_integer(const char* expected, std::size_t min_value, std::size_t max_value) {
    const std::string_view token = read_token(expected);
    const double value = parse_number(token).value_or(-1);
    if (!(value >= static_cast<double>(min_value) && value <= static_cast<double>(max_value)) ||
        value != std::floor(value)) {
      throw_input_error(fmt::format("{} must be a whole number from {} to {}, not {}", expected, min_value,
                                    max_value, quote(token)));
    }
    return static_cast<std::uint32_t>(value);
  }

  std::uint32_t read_count(const char* expected, std::size_t min_value) {
    const std::uint32_t value = read_integer(expected, min_value, std::numeric_limits<std::uint32_t>::max());
    if (value > get_max_remaining_count())
      throw_input_error(fmt::format("{} is {}, but the file ends too soon for that", expected, value));
    return value;
  }

  double read_log_weight(TableScale scale) {
    const std::string_view token = read_token("a table entry");
    const double value = parse_number(token).value_or(std::numeric_limits<double>::quiet_NaN());
    if (scale == TableScale::log) {
      if (std::abs(value) <= max_log_entry || (value < 0 && std::isinf(value))) return value;
      throw_input_error("a logarithmic table entry must be -inf or from -1e6 to 1e6, not " + quote(token));
    }
    if (!(value >= 0 && std::isfinite(value))) {
      throw_input_error(
          "a table entry must be a finite number that is not negative, not " + quote(token) +
          (value < 0 ? "; if the entries are logarithms, give " + format_option("table_scale", "log") : ""));
    }
    return std::log(value);
  }

  [[noreturn]] void throw_input_error(const std::string& cause) const {
    const std::string_view before = text_.substr(0, last_start_);
    throw InputError(fmt::format("{}, line {}, column {}: {}", source_, 1 + std::ranges::count(before, '\n'),
                                 last_start_ - before.rfind('\n'), cause));
  }

 private:
  static bool is_separator(char character) {
    return character == ' ' || character == '#' || (character >= '\t' && character <= '\r');
  }

  std::string_view text_;
  const std::string& source_;
  std::size_t position_ = 0;
  std::size_t last_start_ = 0;
};

std::vector<std::uint32_t> read_scope(Tokenizer& tokens, std::size_t variable_count) {
  std::vector<std::uint32_t> scope(tokens.read_count("the size of a scope", 0));
  for (std::uint32_t& variable : scope)
    variable = tokens.read_integer("a variable of a scope", 0, variable_count - 1);
  std::vector<std::uint32_t> sorted = scope;
  std::ranges::sort(sorted);
  const auto repeated = std::ranges::adjacent_find(sorted);
  if (repeated != sorted.end())
    tokens.throw_input_error(fmt::format("variable {} is twice in one scope", *repeated));
  return scope;
}

void read_table(Tokenizer& tokens, const FactorGraph& graph, std::size_t index, TableScale scale,
                Factor& factor) {
  double state_count = 1;
  for (const std::uint32_t variable : factor.scope) state_count *= graph.cardinalities[variable];
  const std::uint32_t entry_count = tokens.read_count("the size of a table", 1);
  if (entry_count != state_count) {
    tokens.throw_input_error(
        fmt::format("table {} has {} entries, but its scope has {} states", index, entry_count, state_count));
  }
  factor.log_weights.resize(entry_count);
  for (double& log_weight : factor.log_weights) log_weight = tokens.read_log_weight(scale);
}

}  // namespace

FactorGraph parse_uai(const std::string& text, const std::string& source, const UaiOptions& options) {
  const TableScale scale = options.table_scale.value_or(
      to_lower_case(source).ends_with(".lg") ? TableScale::log : TableScale::linear);
  Tokenizer tokens(text, source);
  const std::string_view header = tokens.read_token("the header");
  if (to_lower_case(header) != "markov" && to_lower_case(header) != "bayes") {
    tokens.throw_input_error("a UAI file starts with MARKOV or BAYES, not " + quote(header));
  }
  FactorGraph graph;
  graph.cardinalities.resize(tokens.read_count("the number of variables", 1));
  for (std::uint32_t& cardinality : graph.cardinalities)
    cardinality = tokens.read_integer("a cardinality", 1, max_site_cardinality);
  graph.factors.resize(tokens.read_count("the number of tables", 0));
  for (Factor& factor : graph.factors) factor.scope = read_scope(tokens, graph.cardinalities.size());
  for (std::size_t index = 0; index < graph.factors.size(); ++index) {
    read_table(tokens, graph, index, scale, graph.factors[index]);
  }
  if (!tokens.at_end()) tokens.throw_input_error(quote(tokens.read_token("")) + " follows the last table");
  const bool is_bayes = to_lower_case(header) == "bayes";
  if (!options.table_order) require_standard_order(graph, is_bayes, text.contains('#'), source);
  for (Factor& factor : graph.factors)
    factor.scope =
        reorder_scope(std::move(factor.scope), options.table_order.value_or(TableOrder::standard), is_bayes);
  return graph;
}

Evidence parse_evidence(const std::string& text, const std::string& source, const FactorGraph& graph) {
  std::size_t token_count = 0;
  for (Tokenizer counter(text, source); !counter.at_end(); counter.read_token("")) ++token_count;

  Tokenizer tokens(text, source);
  if (token_count % 2 == 0 && tokens.read_token("the number of samples") != "1") {
    tokens.throw_input_error(
        "evidence is a count and then pairs of variable and value, but the last pair is incomplete or there "
        "is more than one sample");
  }
  Evidence evidence;
  const std::uint32_t observed_count = tokens.read_count("the number of observed variables", 0);
  for (std::uint32_t i = 0; i < observed_count; ++i) {
    const std::uint32_t variable =
        tokens.read_integer("an observed variable", 0, graph.cardinalities.size() - 1);
    const std::string what = fmt::format("the value of variable {}", variable);
    const std::uint32_t value = tokens.read_integer(what.c_str(), 0, graph.cardinalities[variable] - 1);
    if (evidence.emplace(variable, value).first->second != value) {
      tokens.throw_input_error(fmt::format("variable {} is observed with two values", variable));
    }
  }
  if (!tokens.at_end())
    tokens.throw_input_error(
        fmt::format("there are more than the {} observations announced", observed_count));
  return evidence;
}

}  // namespace manychain
