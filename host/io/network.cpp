#include "host/io/network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/core/unicode.hpp"
#include "host/io/columns.hpp"
#include "host/io/number_marks.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

// The canonical column name, followed by the synonyms that other tools write.
using Names = std::vector<std::string>;

// Calls visit(first, second, line) with the cells of two columns. Returns the names of the other columns.
template <class Visit>
Names for_each_pair(Source table, const std::array<Names, 2>& expected_names, Visit visit) {
  const std::string source = get_source_name(table);
  Names header;
  std::array<std::size_t, 2> column_indices{};
  const auto on_header = [&](const Header& read) {
    header = read.names;
    for (std::size_t i = 0; i < 2; ++i) {
      const auto is_expected = [&](const std::string& name) {
        return std::ranges::contains(expected_names[i], to_lower_case(name));
      };
      if (std::ranges::count_if(header, is_expected) != 1) {
        throw InputError(fmt::format("{}: the header must name one column {} and one {}, but it is {}",
                                     source, quote(expected_names[0][0]), quote(expected_names[1][0]),
                                     quote(format_list(header, 6))));
      }
      column_indices[i] = std::ranges::find_if(header, is_expected) - header.begin();
    }
  };
  const auto on_row = [&](Cells cells, std::uint32_t line) {
    for (const std::size_t index : column_indices) {
      if (cells[index].empty())
        throw InputError(
            fmt::format("{}, line {}, column {}: the cell is empty", source, line, quote(header[index])));
    }
    visit(cells[column_indices[0]], cells[column_indices[1]], line);
  };
  read_records(std::move(table), {on_header, on_row});
  for (const std::size_t index : column_indices) header[index].clear();
  std::erase(header, "");
  return header;
}

std::string format_count_clause(std::size_t count, const char* text) {
  return count == 0 ? "" : fmt::format("; {} {}", count, text);
}

std::string format_unused_columns(const Names& columns) {
  return columns.empty() ? "" : "; not used: " + format_list(columns, 6);
}

// 2 for 2.0, and 100000 for R's 1e+05. Digits alone stay as they are, so 007 is not 7.
std::optional<std::string> normalize_number(const std::string& name) {
  std::string text = strip_zero_fraction(name);
  if (text.find_first_not_of("0123456789") == std::string::npos) return text;
  const std::optional<double> number = parse_number(text);
  if (!number || !(std::abs(*number) < 1e15)) return std::nullopt;
  return format_number(*number);
}

// Returns a key that ignores letter case, spaces and number notation.
std::string make_vertex_key(const std::string& name) {
  if (std::optional<std::string> number = normalize_number(name)) return std::move(*number);
  const auto is_plain = [](char character) {
    return character > ' ' && character < 0x7F && (character < 'A' || character > 'Z');
  };
  return std::ranges::all_of(name, is_plain) ? name : make_spelling_key(name);
}

}  // namespace

NetworkReader::NetworkReader(Source edges_table, std::optional<SimilarNames> similar_names)
    : similar_names_(similar_names) {
  const std::string source = get_source_name(edges_table);
  network_.source = source;
  indices_by_name_.max_load_factor(0.25);  // in a large graph, each collision is a cache miss
  auto& edges = network_.edges;
  std::size_t loop_count = 0;
  const Names unused_columns =
      for_each_pair(std::move(edges_table), {Names{"from", "source"}, Names{"to", "target"}},
                    [&](const std::string& from, const std::string& to, std::uint32_t line) {
                      const std::uint32_t first = intern_vertex(from, line);
                      const std::uint32_t second = intern_vertex(to, line);
                      if (first == second) ++loop_count;
                      if (first != second) edges.emplace_back(std::minmax(first, second));
                    });
  if (network_.vertices.empty()) throw InputError(source + " has no rows below its header");
  const std::size_t listed_count = edges.size();
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  network_.inspections.resize(network_.vertices.size());
  network_.notes.facts.push_back(
      {"graph",
       fmt::format("{} vertices and {} edges, from {}{}{}{}{}", network_.vertices.size(), edges.size(),
                   source, format_count_clause(listed_count - edges.size(), "repeated edges count once"),
                   format_count_clause(loop_count, "loops only name their vertex"),
                   indices_by_name_.contains("NA") ? "; NA is the name of a vertex" : "",
                   format_unused_columns(unused_columns))});
}

std::optional<std::uint32_t> NetworkReader::find_similar(const std::string& name, const std::string& key,
                                                         const std::string& source,
                                                         std::uint32_t line) const {
  if (similar_names_ == SimilarNames::separate) return std::nullopt;
  std::optional<std::uint32_t> index;
  if (const auto entry = indices_by_key_.find(key); entry != indices_by_key_.end()) index = entry->second;
  if (const auto entry = key == name ? indices_by_name_.end() : indices_by_name_.find(key);
      entry != indices_by_name_.end())
    index = entry->second;
  if (index && !similar_names_) {
    throw InputError(
        fmt::format("{}, line {}: {} may be another spelling of the vertex {}; give {} if they are one "
                    "vertex, or {} if they are two",
                    source, line, quote(name), quote(network_.vertices[*index]),
                    format_option("similar_names", "merge"), format_option("similar_names", "separate")));
  }
  return index;
}

std::uint32_t NetworkReader::intern_vertex(const std::string& vertex, std::uint32_t line) {
  const auto [entry, is_new] = indices_by_name_.try_emplace(vertex, network_.vertices.size());
  if (!is_new) return entry->second;
  const std::string key = make_vertex_key(vertex);
  if (const auto index = find_similar(vertex, key, network_.source, line)) return entry->second = *index;
  if (key != vertex) indices_by_key_.emplace(key, entry->second);
  const bool is_renamed = similar_names_ == SimilarNames::merge && normalize_number(vertex);
  network_.vertices.push_back(is_renamed ? key : vertex);
  if (network_.vertices.size() > max_vertex_count)
    throw InputError(
        fmt::format("{}: the graph is past the limit of {} vertices", network_.source, max_vertex_count));
  return entry->second;
}

void NetworkReader::add_inspections(Source table) {
  const std::string source = get_source_name(table);
  std::array<std::size_t, 2> counts{};
  const auto add = [&](const std::string& vertex, const std::string& result, std::uint32_t line) {
    const auto throw_input_error = [&](const std::string& cause) {
      throw InputError(fmt::format("{}, line {}: {}", source, line, cause));
    };
    const auto known = indices_by_name_.find(vertex);
    const std::optional<std::uint32_t> index =
        known == indices_by_name_.end() ? find_similar(vertex, make_vertex_key(vertex), source, line)
                                        : known->second;
    if (!index) throw_input_error(describe_unknown_name("vertex", vertex, network_.vertices));
    const std::optional<bool> detected = parse_binary(result);
    if (!detected)
      throw_input_error("'detected' must be 0 or 1, true or false, or yes or no, not " + quote(result));
    Inspection& inspection = network_.inspections[*index];
    if (inspection != Inspection::none)
      throw_input_error(quote(vertex) + " is inspected twice; the model has one inspection of a vertex");
    inspection = *detected ? Inspection::detected : Inspection::not_detected;
    ++counts[*detected ? 1 : 0];
  };
  const Names unused_columns =
      for_each_pair(std::move(table), {Names{"vertex", "node"}, Names{"detected"}}, add);
  network_.notes.facts.push_back(
      {"inspections", fmt::format("{}, of which {} found an infection, from {}{}", counts[0] + counts[1],
                                  counts[1], source, format_unused_columns(unused_columns))});
}

Network NetworkReader::finish() && { return std::move(network_); }

}  // namespace manychain
