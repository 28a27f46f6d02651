#include "host/io/design.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/core/unicode.hpp"
#include "host/io/columns.hpp"
#include "host/io/measurements.hpp"
#include "host/io/predictor_checks.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr std::size_t max_implicit_level_count = 200;

std::string get_response_label(const Column& column, std::size_t row) {
  return column.texts.empty() ? fmt::format("{}", column.cells[row] + 0.0) : column.text(row);
}

std::string make_label_key(const std::string& label) {
  const std::optional<double> number = parse_number(label);
  return number ? fmt::format("{}", *number + 0.0) : make_spelling_key(label);
}

void encode_response(const Table& table, const Column& column, const RegressionOptions& options,
                     Design& design) {
  const std::set<std::string> success_keys = options.success ? std::set{make_label_key(*options.success)}
                                                             : std::set<std::string>{"1", "true", "yes"};
  std::vector<std::string> labels;
  std::map<double, bool> is_success;
  for (std::size_t row = 0; row < table.get_row_count(); ++row) {
    if (!is_success.contains(column.cells[row])) {
      const std::string label = get_response_label(column, row);
      is_success[column.cells[row]] = success_keys.contains(make_label_key(label));
      if (!std::ranges::contains(labels, make_label_key(label), make_label_key)) labels.push_back(label);
      if (labels.size() > 2) {
        throw InputError(fmt::format(
            "{}: the response must have two values, but {} is a third, after {} and {}",
            table.format_location(column, row), quote(label), quote(labels[0]), quote(labels[1])));
      }
    }
    design.successes.push_back(is_success[column.cells[row]]);
  }

  const auto is_success_label = [&](const std::string& label) {
    return success_keys.contains(make_label_key(label));
  };
  const auto match_count = std::ranges::count_if(labels, is_success_label);
  const auto is_failure_label = [](const std::string& label) {
    return std::set<std::string>{"0", "-1", "false", "no"}.contains(make_label_key(label));
  };
  const bool has_failure = std::ranges::any_of(labels, is_failure_label);
  const bool has_only_failures = labels.size() == 1 && has_failure;
  // Of 1 and 2, R takes 2 as the success, and questionnaires take 1.
  const bool is_ambiguous = !options.success && labels.size() == 2 && !has_failure &&
                            std::ranges::contains(labels, "1", make_label_key);
  if ((match_count != 1 && !has_only_failures) || is_ambiguous) {
    throw InputError(
        fmt::format("{}: the response {} has the values {}; name the one that counts as a success with {}",
                    table.source, quote(column.name), fmt::join(labels, " and "), format_option("success")));
  }
  if (is_success_label(labels.back())) std::swap(labels.front(), labels.back());
  std::vector<std::string> codes;
  for (const std::string& label : labels) {
    const bool success = is_success_label(label);
    codes.push_back(fmt::format("{} is {} (n = {})", label, success ? "success" : "failure",
                                std::count(design.successes.begin(), design.successes.end(), success)));
  }
  design.notes.facts.push_back({"response", fmt::format("{}: {}", column.name, fmt::join(codes, ", "))});
}

std::string make_level_key(const std::string& level) {
  std::string key = make_label_key(level);
  if (key.ends_with('.')) key.pop_back();
  return key;
}

std::string format_level_location(const Table& table, const Column& column, std::size_t level) {
  return table.format_location(
      column, std::ranges::find(column.cells, static_cast<double>(level)) - column.cells.begin());
}

void validate_levels(const Table& table, const Column& column) {
  const std::size_t level_count = column.texts.size();
  const bool is_identifier = (level_count > 10 && 2 * level_count > table.get_row_count()) ||
                             (level_count > 5 && level_count == table.get_row_count());
  if (!column.is_categorical && (is_identifier || level_count > max_implicit_level_count)) {
    throw InputError(
        fmt::format("{}: column {} has {} different texts in {} rows, such as {}, so it seems to be no "
                    "category; leave it out with {}, or insist with {}",
                    table.source, quote(column.name), level_count, table.get_row_count(),
                    quote(column.texts[0]), format_option("predictors"), format_option("categorical")));
  }
  std::map<std::string, std::size_t> by_spelling;
  for (std::size_t level = 0; level < level_count; ++level) {
    const auto [other, is_new] = by_spelling.emplace(make_level_key(column.texts[level]), level);
    if (is_new) continue;
    throw InputError(fmt::format("{}: the column has both {} and {}; spell each category one way",
                                 format_level_location(table, column, level),
                                 quote(column.texts[other->second]), quote(column.texts[level])));
  }
}

// Numeric levels come first, sorted by value.
void add_indicators(const Table& table, const Column& column, bool has_baseline, Design& design) {
  std::vector<std::size_t> levels(column.texts.size());
  std::ranges::iota(levels, 0);
  std::ranges::sort(levels, {}, [&](std::size_t level) {
    const double number = parse_number(column.texts[level]).value_or(no_value);
    return std::pair(std::isnan(number) ? std::numeric_limits<double>::infinity() : number,
                     std::string_view(column.texts[level]));
  });
  for (const std::size_t level : std::span(levels).subspan(has_baseline ? 1 : 0)) {
    design.names.push_back(fmt::format("{}[{}]", column.name, column.texts[level]));
    for (std::size_t row = 0; row < table.get_row_count(); ++row)
      design.values.push_back(column.cells[row] == static_cast<double>(level) ? 1 : 0);
  }
  const std::string coding =
      has_baseline ? fmt::format("{} is the {}", column.texts[levels.front()],
                                 levels.size() > 1 ? "baseline" : "only level, so it has no coefficient")
                   : "every level has a coefficient";
  design.notes.facts.push_back({"coding", fmt::format("{}: {}", column.name, coding)});
}

// `spans_constant`: there is an intercept, or a factor with no baseline.
std::size_t count_coefficients(const Table& table, const std::vector<const Column*>& predictors,
                               bool spans_constant) {
  std::size_t count = spans_constant ? 1 : 0;
  for (const Column* column : predictors) count += column->texts.empty() ? 1 : column->texts.size() - 1;
  if (count == 0)
    throw InputError(table.source + ": with no intercept and no predictor there is nothing to fit");
  if (count > max_coefficient_count ||
      static_cast<double>(count * table.get_row_count()) > max_design_cell_count) {
    throw InputError(
        fmt::format("{}: the model would have {} coefficients; the limit is {}, and {} for all rows together",
                    table.source, count, max_coefficient_count, max_design_cell_count));
  }
  return count;
}

// Applies `options.numeric`, and checks it and `options.categorical` against the predictors.
void apply_column_types(Table& table, const std::vector<const Column*>& predictors,
                        const RegressionOptions& options, InputNotes& notes) {
  const auto get_predictor = [&](const std::string& option, const std::string& name) -> Column& {
    if (!std::ranges::contains(predictors, &table.column(name)))
      throw InputError(fmt::format("{} names {}, which is not a predictor", option, quote(name)));
    return table.column(name);
  };
  for (const std::string& name : options.categorical) get_predictor(format_option("categorical"), name);
  for (const std::string& name : options.numeric) {
    Column& column = get_predictor(format_option("numeric"), name);
    if (column.is_categorical)
      throw InputError(format_option("numeric") + " names " + quote(name) + ", which is categorical");
    if (column.texts.empty()) continue;
    const std::string unit = convert_measurements(table, column, options.decimal_mark);
    if (!unit.empty()) notes.facts.push_back({"coding", fmt::format("{}: in {}", column.name, unit)});
  }
}

// Without an intercept, the first factor keeps all its levels, as in R. Returns null if no factor does.
const Column* find_factor_without_baseline(const std::vector<const Column*>& predictors,
                                           const RegressionOptions& options) {
  if (options.intercept || options.drop_first_level) return nullptr;
  const auto factor =
      std::ranges::find_if(predictors, [](const Column* column) { return !column->texts.empty(); });
  return factor == predictors.end() ? nullptr : *factor;
}

}  // namespace

Design read_design(Source source, const RegressionOptions& options, kernels::Workers* workers) {
  Table table = read_table(
      std::move(source),
      {.text_columns = options.categorical, .workers = workers, .decimal_mark = options.decimal_mark});
  const Column& response = table.column(options.response);
  const std::vector<const Column*> predictors =
      select_predictors(table, options.response, options.predictors);
  std::vector<const Column*> used = predictors;
  used.push_back(&response);
  Design design;
  // These checks precede dropping rows, which would hide both patterns.
  if (options.predictors.empty()) reject_row_numbers(table, predictors);
  check_frequency_columns(table, response, predictors, !options.predictors.empty(), design.notes);
  apply_column_types(table, predictors, options, design.notes);
  handle_missing_cells(table, used, options.drop_missing,
                       "fill them in, choose other columns with " + format_option("predictors"),
                       design.notes);
  for (const Column* column : predictors) {
    if (!column->is_categorical) reject_measurements(table, *column);
    require_one_kind(table, *column,
                     fmt::format("correct the cell, or name the column in {}, or in {} if it has a unit",
                                 format_option("categorical"), format_option("numeric")));
    validate_levels(table, *column);
  }
  require_one_kind(table, response, "correct the cell");

  design.notes.facts.insert(design.notes.facts.begin(), {"rows", describe_rows(table, used)});
  encode_response(table, response, options, design);
  const Column* const full_factor = find_factor_without_baseline(predictors, options);
  design.values.reserve(table.get_row_count() *
                        count_coefficients(table, predictors, options.intercept || full_factor != nullptr));
  design.has_intercept = options.intercept;
  if (options.intercept) {
    design.names.emplace_back("Intercept");
    design.values.assign(table.get_row_count(), 1);
  }
  for (const Column* column : predictors) {
    if (column->texts.empty()) {
      design.names.push_back(column->name);
      design.values.append_range(column->cells);
    } else {
      add_indicators(table, *column, column != full_factor, design);
    }
    table.columns[column - table.columns.data()] = {};
  }

  std::set<std::string> seen;
  for (const std::string& name : design.names) {
    if (!seen.insert(name).second) {
      throw InputError(fmt::format("{}: two coefficients would be named {}", table.source, quote(name)));
    }
  }
  return design;
}

}  // namespace manychain
