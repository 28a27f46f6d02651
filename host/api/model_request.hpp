// A model as a front end names it, with the options of every model.
#pragma once

#include <iosfwd>

#include "manychain/manychain.hpp"

namespace manychain::api {

inline constexpr const char* user_model_name = "FILE.hpp";

struct ModelRequest {
  std::string name;
  std::optional<Source> input;
  std::optional<ModelData> user_data;  // in place of a JSON file
  RegressionOptions regression;        // the other tables share some of these
  double noise_sd = 1;
  CountLayout counts;  // the label "none" means the empty list
  UaiOptions uai;
  std::optional<Source> evidence;
  std::optional<Source> inspections;
  std::uint32_t cardinality = 2;
  NetworkOptions network;  // potts shares its coupling
  GaussianOptions gaussian;
  OwnModelOptions user;

  // For simulate.
  TableSimulation table;
  GraphSimulation graph;
  double missing_probability = 0.2;
  double inspection_probability = 0.5;
};

struct SimulationStreams {
  std::ostream& data;
  std::ostream& inspections;
};

struct ModelKind {
  std::string name;
  const char* input;  // describes the required input; null if it takes none, and empty if it is optional
  std::vector<std::string> options;
  std::vector<std::string> required_options;
  ModelPointer (*load)(ModelRequest& request);  // moves the sources out
  std::vector<std::string> simulation_options{};
  Truth (*simulate)(const ModelRequest& request, SimulationStreams out) = nullptr;
};

const std::vector<ModelKind>& get_model_kinds();

// Each of these throws InputError.
const ModelKind& find_model_kind(const ModelRequest& request);
ModelPointer load_model(ModelRequest& request);  // moves any data out of the request

}  // namespace manychain::api
