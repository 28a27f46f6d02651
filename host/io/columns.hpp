// Selection and validation of a table's columns.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "host/core/notes.hpp"
#include "host/io/table.hpp"

namespace manychain {

std::vector<const Column*> list_columns(const Table& table);

// Returns the columns in `names` or, if it is empty, all except the response and the row names.
std::vector<const Column*> select_predictors(const Table& table, const std::string& response,
                                             const std::vector<std::string>& names);

// If `may_drop`, drops the rows with a missing cell in `columns` and lists them in a warning. Otherwise
// throws InputError, with `remedy` as the suggested alternative.
void handle_missing_cells(Table& table, const std::vector<const Column*>& columns, bool may_drop,
                          const std::string& remedy, InputNotes& notes);

// Returns "532, from data.csv", followed by any non-default interpretation of the file.
std::string describe_rows(const Table& table, const std::vector<const Column*>& used);

// Such as rownames, Row.names or Unnamed: 0.
bool is_row_names_header(const std::string& name);

// Such as id or patient_id.
bool is_identifier_name(const std::string& name);

bool is_whole_number(double value);  // and not negative
bool are_distinct(std::span<const double> numbers);

// Whether `numbers` are k, k + 1, k + 2, ... in any order, for a whole number k.
bool is_consecutive_set(std::span<const double> numbers);

// Both throw InputError. `advice` ends the message about a non-numeric cell.
void require_one_kind(const Table& table, const Column& column, std::string_view advice);
void require_numbers(const Table& table, const Column& column,
                     std::string_view advice = "write numbers as in -1234.5");

// 0 or 1, false or true, no or yes, in any letter case.
std::optional<bool> parse_binary(const std::string& cell);

}  // namespace manychain
