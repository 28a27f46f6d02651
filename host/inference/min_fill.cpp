#include "host/inference/min_fill.hpp"

#include <algorithm>
#include <cmath>

namespace manychain {
namespace {

constexpr std::size_t max_matrix_vertex_count = 8192;
constexpr std::size_t max_scanned_degree = 24;
constexpr double oversize_score = 1e12;

// Rounded down, so that a table of exactly the largest size fits.
double compute_vertex_weight(double cardinality) {
  return std::floor(std::log2(cardinality) * 0x1p20) / 0x1p20;
}

std::uint64_t make_edge_key(std::uint32_t first, std::uint32_t second) {
  return std::uint64_t{std::min(first, second)} << 32 | std::max(first, second);
}

}  // namespace

MinFill::MinFill(const InteractionGraph& graph, const std::vector<std::uint32_t>& variables,
                 const Monitor& monitor)
    : vertex_by_variable_(graph.get_factors().cardinalities.size(), ~0U),
      edge_matrix_(variables.size() <= max_matrix_vertex_count ? variables.size() * variables.size() : 0) {
  vertices_.reserve(variables.size());
  for (const std::uint32_t variable : variables)
    vertices_.push_back({variable, compute_vertex_weight(graph.get_factors().cardinalities[variable])});
  for (std::uint32_t vertex = 0; vertex < variables.size(); ++vertex) {
    const std::uint32_t variable = variables[vertex];
    mark_changed(vertex);
    for (const std::uint32_t neighbour : graph.get_neighbours(variable)) {
      if (vertex_by_variable_[neighbour] != ~0U) add_edge(vertex, vertex_by_variable_[neighbour]);
    }
    vertex_by_variable_[variable] = vertex;
    if (vertex % 4096 == 0) monitor.check();
  }
}

// In a large graph, only the edges between two vertices of high degree need the hash set.
bool MinFill::has_edge(std::uint32_t first, std::uint32_t second) {
  ++test_count_;
  if (!edge_matrix_.empty()) return edge_matrix_[first * vertices_.size() + second];
  if (vertices_[first].neighbours.size() > vertices_[second].neighbours.size()) std::swap(first, second);
  if (vertices_[first].neighbours.size() <= max_scanned_degree)
    return std::ranges::contains(vertices_[first].neighbours, second);
  return edge_set_.contains(make_edge_key(first, second));
}

void MinFill::mark_changed(std::uint32_t vertex) {
  if (!std::exchange(vertices_[vertex].is_changed, true)) changed_.push_back(vertex);
}

const std::vector<std::uint32_t>& MinFill::get_neighbours(std::uint32_t vertex) {
  std::erase_if(vertices_[vertex].neighbours,
                [&](std::uint32_t other) { return vertices_[other].is_removed; });
  return vertices_[vertex].neighbours;
}

void MinFill::add_edge(std::uint32_t first, std::uint32_t second) {
  if (vertices_[first].neighbours.size() > vertices_[second].neighbours.size()) std::swap(first, second);
  double common_weight = 0;
  for (const std::uint32_t other : get_neighbours(first)) {
    if (!has_edge(second, other)) continue;
    common_weight += vertices_[other].weight;
    vertices_[other].fill -= vertices_[first].weight * vertices_[second].weight;
    mark_changed(other);
  }
  for (const auto& [from, to] : {std::pair{first, second}, {second, first}}) {
    Vertex& vertex = vertices_[from];
    vertex.fill += vertices_[to].weight * (vertex.neighbour_weight - common_weight);
    vertex.neighbour_weight += vertices_[to].weight;
    vertex.neighbours.push_back(to);
    mark_changed(from);
    if (!edge_matrix_.empty()) {
      edge_matrix_[from * vertices_.size() + to] = true;
    } else if (vertex.neighbours.size() == max_scanned_degree + 1) {
      for (const std::uint32_t other : vertex.neighbours) edge_set_.insert(make_edge_key(from, other));
    } else if (vertex.neighbours.size() > max_scanned_degree) {
      edge_set_.insert(make_edge_key(from, to));
    }
  }
}

void MinFill::remove(std::uint32_t vertex) {
  Vertex& removed = vertices_[vertex];
  const std::vector<std::uint32_t>& neighbours = get_neighbours(vertex);
  for (const std::uint32_t neighbour : neighbours) {
    const bool is_smaller = vertices_[neighbour].neighbours.size() < neighbours.size();
    double common_weight = 0;
    for (const std::uint32_t other : is_smaller ? get_neighbours(neighbour) : neighbours)
      common_weight += has_edge(is_smaller ? vertex : neighbour, other) ? vertices_[other].weight : 0;
    vertices_[neighbour].neighbour_weight -= removed.weight;
    vertices_[neighbour].fill -= removed.weight * (vertices_[neighbour].neighbour_weight - common_weight);
    mark_changed(neighbour);
  }
  removed.is_removed = true;
  removed.neighbours = {};
}

void MinFill::enqueue_changed(const Request& request) {
  const double max_log_size = std::log2(request.max_table_size);
  for (const std::uint32_t index : changed_) {
    Vertex& vertex = vertices_[index];
    vertex.is_changed = false;
    if (vertex.is_removed) continue;
    const double log_size = vertex.weight + vertex.neighbour_weight;
    const double factor = request.score_factors.empty() ? 1 : request.score_factors[vertex.variable];
    const double score = factor * (vertex.fill + (request.size_weight + 1e-3) * log_size);
    queue_.push({log_size > max_log_size ? oversize_score + log_size : score, index, ++vertex.version});
  }
  changed_.clear();
}

bool MinFill::eliminate_all(const Request& request, const Monitor& monitor, EliminationOrder& order) {
  std::vector<std::uint32_t> neighbours;
  for (std::size_t iteration = 1; enqueue_changed(request), !queue_.empty(); ++iteration) {
    if (iteration % 4096 == 0) monitor.check();
    const Candidate best = queue_.top();
    queue_.pop();
    if (vertices_[best.vertex].is_removed || vertices_[best.vertex].version != best.version) continue;
    neighbours = get_neighbours(best.vertex);
    if (best.score >= oversize_score) {
      if (!request.choose_conditioned) return false;
      neighbours.push_back(best.vertex);
      for (std::uint32_t& vertex : neighbours) vertex = vertices_[vertex].variable;
      remove_variable(request.choose_conditioned(neighbours));
      continue;
    }
    for (std::size_t i = 0; i < neighbours.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        if (!has_edge(neighbours[i], neighbours[j])) add_edge(neighbours[i], neighbours[j]);
      }
    }
    remove(best.vertex);
    order.push_back(vertices_[best.vertex].variable);
  }
  return true;
}

}  // namespace manychain
