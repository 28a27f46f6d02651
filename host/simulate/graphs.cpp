// Synthetic data for the models on graphs.
#include <fmt/format.h>

#include <cmath>
#include <ostream>

#include "host/core/spelling.hpp"
#include "host/inference/junction_tree.hpp"
#include "host/inference/order_search.hpp"
#include "host/models/network.hpp"
#include "host/runtime/thread_pool.hpp"
#include "manychain/errors.hpp"
#include "manychain/simulate.hpp"

namespace manychain {
namespace {

constexpr std::uint32_t max_simulated_cardinality = 1024;
constexpr std::uint32_t min_torus_side = 3;  // A shorter side would repeat edges.
constexpr double max_log_weight_sd = 20;     // The ratio of two weights is then finite in double.

void check_log_weight_sd(const char* option_name, double sd) {
  if (!(sd >= 0 && sd <= max_log_weight_sd))
    throw InputError(
        fmt::format("{} must be from 0 to {}, not {}", format_option(option_name), max_log_weight_sd, sd));
}

std::string format_normal_table(std::uint32_t entry_count, double log_weight_sd, RandomSource& random) {
  std::string line = std::to_string(entry_count);
  for (std::uint32_t entry = 0; entry < entry_count; ++entry)
    fmt::format_to(std::back_inserter(line), " {:.4g}", std::exp(log_weight_sd * random.normal()));
  return line;
}

// exp(coupling) on the diagonal and exp(-coupling) elsewhere, with enough digits to round-trip.
std::string format_coupling_table(std::uint32_t cardinality, double coupling) {
  const std::string equal_weight = fmt::format(" {}", std::exp(coupling));
  const std::string unequal_weight = fmt::format(" {}", std::exp(-coupling));
  std::string line = std::to_string(cardinality * cardinality);
  for (std::uint32_t row = 0; row < cardinality; ++row) {
    for (std::uint32_t column = 0; column < cardinality; ++column)
      line += row == column ? equal_weight : unequal_weight;
  }
  return line;
}

// A tree joins each vertex to a random earlier one. A grid is as close to square as possible.
// A torus is a square grid whose rows and columns wrap around.
std::vector<std::pair<std::uint32_t, std::uint32_t>> generate_edges(const GraphSimulation& options,
                                                                    RandomSource& random) {
  if (options.vertices < 2 || options.vertices > max_vertex_count)
    throw InputError(fmt::format("{} must be from 2 to {}", format_option("vertices"), max_vertex_count));
  const auto width = static_cast<std::uint32_t>(std::ceil(std::sqrt(options.vertices)));
  const bool is_torus = options.shape == GraphShape::torus;
  if (is_torus && (width < min_torus_side || width * width != options.vertices))
    throw InputError(fmt::format("{} must be a square number of at least {} for a torus, not {}",
                                 format_option("vertices"), min_torus_side * min_torus_side,
                                 options.vertices));
  const bool is_lattice = is_torus || options.shape == GraphShape::grid;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> edges;
  for (std::uint32_t vertex = 1; vertex < options.vertices; ++vertex) {
    if (options.shape == GraphShape::tree) edges.emplace_back(random.below(vertex), vertex);
    if (options.shape == GraphShape::star) edges.emplace_back(0, vertex);
    if (is_lattice && vertex >= width) edges.emplace_back(vertex - width, vertex);
    if (options.shape == GraphShape::path || (is_lattice && vertex % width != 0))
      edges.emplace_back(vertex - 1, vertex);
  }
  for (std::uint32_t index = 0; is_torus && index < width; ++index) {
    edges.emplace_back(index, options.vertices - width + index);
    edges.emplace_back(index * width, (index + 1) * width - 1);
  }
  return edges;
}

}  // namespace

void simulate_uai(const GraphSimulation& options, std::uint32_t cardinality, std::ostream& uai) {
  if (cardinality < 2 || cardinality > max_simulated_cardinality)
    throw InputError(
        fmt::format("{} must be from 2 to {}", format_option("values"), max_simulated_cardinality));
  const double field_sd = options.random_field.value_or(options.spin_glass ? 0 : 1);
  check_log_weight_sd("random_field", field_sd);
  if (options.spin_glass) check_log_weight_sd("spin_glass", *options.spin_glass);
  RandomSource random(options.seed, get_stream_id(StreamPurpose::simulation));
  const auto edges = generate_edges(options, random);
  uai << "MARKOV\n" << options.vertices << '\n' << cardinality;
  for (std::uint32_t vertex = 1; vertex < options.vertices; ++vertex) uai << ' ' << cardinality;
  uai << '\n' << options.vertices + edges.size() << '\n';
  for (std::uint32_t vertex = 0; vertex < options.vertices; ++vertex) uai << "1 " << vertex << '\n';
  for (const auto& [from, to] : edges) uai << "2 " << from << ' ' << to << '\n';
  // These consume the same variates for any field_sd, so a seed's edge tables do not depend on it.
  for (std::uint32_t vertex = 0; vertex < options.vertices && uai; ++vertex)
    uai << format_normal_table(cardinality, field_sd, random) << '\n';
  for (std::size_t edge = 0; edge < edges.size() && uai; ++edge) {
    uai << (options.spin_glass ? format_coupling_table(cardinality, *options.spin_glass * random.normal())
                               : format_normal_table(cardinality * cardinality, 1, random))
        << '\n';
  }
}

Truth simulate_network(const GraphSimulation& options, const NetworkOptions& model, double inspected,
                       std::ostream& edges_csv, std::ostream& inspections_csv) {
  if (!(inspected >= 0 && inspected <= 1))
    throw InputError(format_option("inspected") + " must be from 0 to 1");
  if (options.shape == GraphShape::grid || options.shape == GraphShape::torus)
    throw InputError(
        "an infection can be drawn exactly only on a tree, a path or a star, not on a grid or a torus");
  RandomSource random(options.seed, get_stream_id(StreamPurpose::simulation));
  Network network{.edges = generate_edges(options, random),
                  .inspections = std::vector<Inspection>(options.vertices)};
  while (network.vertices.size() < options.vertices)
    network.vertices.push_back(fmt::format("v{}", network.vertices.size() + 1));
  const PrunedGraph prior = prune(make_network_graph(network, model)).value();
  const Monitor monitor;
  const EliminationTree tree = find_elimination_tree(prior, monitor).value();
  ThreadPool workers(1);
  const Assignment infected = JunctionTree(prior, tree, workers, monitor).draw(random);

  edges_csv << "from,to\n";
  for (const auto& [from, to] : network.edges)
    edges_csv << network.vertices[from] + ',' + network.vertices[to] + '\n';
  inspections_csv << "vertex,detected\n";
  Truth truth{{"infected", 0}};
  for (std::uint32_t vertex = 0; vertex < options.vertices; ++vertex) {
    truth.front().value += infected[vertex];
    truth.push_back(
        {fmt::format("x[{}]=1", network.vertices[vertex]), static_cast<double>(infected[vertex])});
    if (random.uniform() >= inspected) continue;
    inspections_csv << network.vertices[vertex]
                    << (random.uniform() < infected[vertex] * model.detection ? ",1\n" : ",0\n");
  }
  return truth;
}

}  // namespace manychain
