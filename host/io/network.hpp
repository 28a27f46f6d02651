// A graph and its inspections, from two CSV files.
#pragma once

#include <memory_resource>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/core/notes.hpp"
#include "manychain/models.hpp"

namespace manychain {

inline constexpr std::uint32_t max_vertex_count = 1U << 23;

enum class Inspection : std::uint8_t { none, not_detected, detected };

struct Network {
  std::string source;
  std::vector<std::string> vertices;  // in order of first appearance
  std::vector<std::pair<std::uint32_t, std::uint32_t>> edges;
  std::vector<Inspection> inspections;  // indexed by vertex
  InputNotes notes{};
};

// Names are text, so 7 and 007 are two vertices. Throws InputError.
class NetworkReader {
 public:
  explicit NetworkReader(Source edges_table, std::optional<SimilarNames> similar_names = {});
  void add_inspections(Source table);
  Network finish() &&;

 private:
  std::uint32_t intern_vertex(const std::string& vertex, std::uint32_t line);

  // Returns the index of the vertex with a similar name. Throws InputError if there is one and
  // `similar_names` was not given.
  std::optional<std::uint32_t> find_similar(const std::string& name, const std::string& key,
                                            const std::string& source, std::uint32_t line) const;

  std::optional<SimilarNames> similar_names_;
  Network network_;
  std::pmr::monotonic_buffer_resource nodes_;
  std::pmr::unordered_map<std::string, std::uint32_t> indices_by_name_{&nodes_};
  std::unordered_map<std::string, std::uint32_t>
      indices_by_key_;  // only for names that differ from their key
};

}  // namespace manychain
