// The built-in models. Each function throws InputError for bad input, and for input that has two plausible
// readings unless an option selects one.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "manychain/source.hpp"

namespace manychain {

class Model;
using ModelPointer = std::shared_ptr<const Model>;

enum class Link { probit, logit };

// The other of the two marks, a space or an apostrophe may then group thousands.
enum class DecimalMark { point, comma };

struct RegressionOptions {
  Link link = Link::probit;
  std::string response = "y";
  std::optional<std::string> success;    // by default true, yes, or 1 as against 0 or -1
  std::vector<std::string> predictors;   // by default every other column
  std::vector<std::string> categorical;  // predictors whose values are categories even if they are numbers
  bool drop_missing = false;             // or else a row with a missing cell is an error
  bool intercept = true;
  // Give at most one of these. By default the prior adapts to each column's centre and scale.
  std::optional<double> prior_sd;
  std::optional<Source> prior_covariance;  // CSV text
  std::optional<std::uint32_t> threads{};  // for reading and for the mode; by default all cores
  std::vector<std::string> numeric{};      // predictors that hold numbers with a unit, ISO dates or times
  bool drop_first_level = false;           // of the first categorical predictor, even without an intercept
  std::optional<DecimalMark> decimal_mark{};
};

ModelPointer read_regression(Source table, const RegressionOptions& options);

// The program whose order a UAI file's table entries have.
enum class TableOrder { standard, pgmpy, pyagrum };
enum class TableScale { linear, log };

struct UaiOptions {
  std::optional<TableOrder> table_order{};
  std::optional<TableScale> table_scale{};  // by default log if the source's name ends in .LG
};

ModelPointer read_uai(Source model, std::optional<Source> evidence = {}, const UaiOptions& options = {});

struct PottsOptions {
  std::uint32_t rows = 8;
  std::uint32_t columns = 8;
  std::uint32_t values = 2;
  double coupling = 0;
};

ModelPointer make_potts(const PottsOptions& options);

struct GaussianOptions {
  std::uint32_t dimension = 2;
  double correlation = 0;  // of every pair; the variances are 1
};

ModelPointer make_gaussian(const GaussianOptions& options);

// Whether vertex names such as 2 and 2.0, or Ann and ann, are one vertex.
enum class SimilarNames { merge, separate };

struct NetworkOptions {
  double coupling = 1;
  double field = -0.1;
  double detection = 0.25;
  std::optional<SimilarNames> similar_names{};
};

ModelPointer read_network(Source edges, std::optional<Source> inspections = {},
                          const NetworkOptions& options = {});

enum class FirstRow { header, counts };
enum class Totals { drop, keep };

struct CountLayout {
  std::optional<FirstRow> first_row{};
  std::optional<std::vector<std::string>> labels{};  // all the columns that hold no counts
  std::optional<Totals> totals{};  // rows and columns that sum others, or are named as totals
  std::optional<DecimalMark> decimal_mark{};
};

// A zero-inflated Poisson table.
ModelPointer read_zip(Source counts, bool drop_missing = false, const CountLayout& layout = {});

struct MissingCovariatesOptions {
  std::string response = "y";
  std::vector<std::string> predictors;  // by default every other column
  bool drop_missing = false;            // of rows with no response
  double noise_sd = 1;
  std::optional<double> prior_sd;  // by default it adapts to the scale of the response
  std::optional<DecimalMark> decimal_mark{};
};

ModelPointer read_missing_covariates(Source table, const MissingCovariatesOptions& options);

struct DataArray {
  std::vector<std::size_t> shape;  // empty for one number
  std::vector<double> values;      // the last index varies fastest
};
using ModelData = std::map<std::string, DataArray>;

// Reads RunOptions::init from JSON: an object of values by name, or a list of such objects.
std::vector<ModelData> read_init(Source input);

// Reads the points for `evaluate` from JSON: {"params_r": [[...], ...]}, or one point as {"params_r": [...]}.
std::vector<std::vector<double>> read_points(Source input);

struct OwnModelOptions {
  bool hand_gradient = true;                   // if the header has one
  std::optional<std::string> instruction_set;  // give the run's, or the model is compiled for both
  std::function<void()> on_compile;            // called before a compiler is run
  std::optional<std::uint32_t> threads{};      // for the search for modes; by default all cores
};

// These compile the header, unless it is cached, and run its code. They throw CompileError if it does not
// compile.
ModelPointer read_own_model(const std::string& header, std::optional<Source> json,
                            const OwnModelOptions& options = {});
ModelPointer make_own_model(const std::string& header, ModelData data, const OwnModelOptions& options = {});

}  // namespace manychain
