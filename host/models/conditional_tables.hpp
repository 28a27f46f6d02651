// A factor graph rearranged for the kernels: for each site, tables of its log conditional or of its share
// of the log density.
#pragma once

#include "host/core/factor_graph.hpp"
#include "kernels/models/site_data.hpp"

namespace manychain {

struct ConditionalTables {
  std::vector<kernels::GraphSite> sites;
  std::vector<kernels::GraphTerm> terms;
  std::vector<kernels::GraphNeighbour> neighbours;
  std::vector<double> log_weights;
};

// Returns the sites without terms.
std::vector<kernels::GraphSite> list_sites(const FactorGraph& graph);

// Premultiplies a site's small factors, so that an update reads few rows.
ConditionalTables tabulate_conditionals(const FactorGraph& graph, const kernels::SiteData& layout);

// Each factor once, with its last site, and relative to its largest entry.
ConditionalTables tabulate_density(const FactorGraph& graph, const kernels::SiteData& layout);

}  // namespace manychain
