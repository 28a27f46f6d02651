#include "host/api/option_bindings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"

namespace manychain::api {
namespace {

using Bindings = std::vector<OptionBinding>;

template <class Field>
struct RemoveOptional : std::type_identity<Field> {};
template <class Value>
struct RemoveOptional<std::optional<Value>> : std::type_identity<Value> {};

template <class Field>
OptionBinding bind_field(const char* name, Field& field, std::string help, const char* value_name = "") {
  using Value = RemoveOptional<Field>::type;
  return {name, Setter<Value>([&field](Value value) { field = std::move(value); }), std::move(help),
          value_name};
}

// A flag that sets `field` to false.
OptionBinding bind_negated_flag(const char* name, bool& field, const char* help) {
  return {name, Setter<bool>([&field](bool value) { field = !value; }), help};
}

// `choices` are the names of the enumerators, in their order.
template <class Field>
OptionBinding bind_enum(const char* name, Field& field, const std::vector<std::string>& choices,
                        const char* help) {
  const auto set = [name, &field, choices](const std::string& text) {
    field = static_cast<RemoveOptional<Field>::type>(parse_choice_option(name, text, choices));
  };
  return {name, Setter<std::string>(set), help, fmt::to_string(fmt::join(choices, "|"))};
}

Bindings bind_device_options(DeviceOptions& options) {
  return {
      bind_field("seed", options.seed, "Makes the run repeatable (a fresh one, which is printed)"),
      bind_enum("device", options.device, {"auto", "cpu", "gpu"}, "Where to run; gpu fails if there is none"),
      bind_field("simd", options.instruction_set,
                 fmt::format("The CPU's instruction set: see {} (the best)", format_command("devices"))),
      bind_field("threads", options.threads, "CPU threads (all cores)"),
      bind_enum("precision", options.precision, {"mixed", "double"},
                "mixed is float for each row and double for totals (mixed; double for a .hpp model)")};
}

Bindings bind_run_options(Request& request, RunOptions& options) {
  Bindings bindings{
      bind_field("quantities", options.quantities, "The quantities to report (all)"),
      bind_field("chains", options.chains, "Independent chains (to suit the device)"),
      bind_field("init", request.init,
                 "Starting values by name, or a list of several starts (dispersed ones)", "FILE.json"),
      bind_field("warmup", options.warmup, "Steps to throw away (until the starts are forgotten)"),
      bind_field("steps", options.steps, "Steps to record in each chain (as many as needed)"),
      bind_field("time_limit", options.time_limit,
                 fmt::format("Stop after so many seconds (60, unless {} is given)", format_option("steps"))),
      bind_field("checkpoint", options.checkpoint, "Save as it goes; the same command continues from it",
                 "FILE"),
      bind_field("checkpoint_every", options.checkpoint_every,
                 "Seconds between saves (a tenth of the time so far, up to 60)"),
      bind_field("device_memory", options.device_memory,
                 "The MB that chains may take on the device; the rest wait their turn (all)"),
      bind_field("report", request.report_path, "Also write a page with plots", "FILE.html")};
  bindings.append_range(bind_device_options(options));
  return bindings;
}

Bindings bind_sample_options(Request& request) {
  SampleOptions& options = request.sample;
  Bindings bindings{
      bind_field("kernel", options.kernel, "Such as gibbs, hmc:leapfrog=10 or mine.hpp (the model's best)"),
      bind_field("mcse", options.mcse, "The standard error to reach, in posterior sds (0.01)"),
      bind_field("thin", options.thin,
                 fmt::format("Use only every Nth step (1; a sweep with {} and no {})", format_option("draws"),
                             format_option("steps"))),
      bind_field("draws", request.draws_path, "Also write the draws, for R or for NumPy",
                 "FILE.csv|FILE.npz"),
      bind_field("draws_chains", request.draws_chain_count, "The chains whose draws are kept (all)"),
      bind_field("weighted_draws", request.weighted_draws,
                 "Keep a weighted kernel's draws with their weights (resample them)")};
  bindings.append_range(bind_run_options(request, options));
  return bindings;
}

Bindings bind_compare_options(Request& request) {
  CompareOptions& options = request.compare;
  const auto set_exact = [&options](bool value) {
    options.exact = value ? ExactChoice::always : ExactChoice::never;
  };
  Bindings bindings{
      bind_field("kernels", options.kernels, "The first is the baseline (the model's usual ones)"),
      bind_field("thin", options.thin, "Thinning strides (1)"),
      bind_field("record_cost", options.record_cost,
                 "The cost of keeping a draw, in steps; finds the best stride"),
      bind_field("ratio_precision", options.ratio_precision,
                 "The relative half-width that each ratio's interval must reach"),
      {.name = "exact",
       .setter = Setter<bool>(set_exact),
       .help = "Exact answers up to a million states (only if quick)",
       .negation_help = "No exact answers"}};
  bindings.append_range(bind_run_options(request, options));
  return bindings;
}

Bindings bind_command_options(Command command, Request& request) {
  switch (command) {
    case Command::sample:
      return bind_sample_options(request);
    case Command::compare:
      return bind_compare_options(request);
    case Command::exact:
      return {bind_field("memory_limit", request.exact.memory_limit,
                         "The MB that the junction tree may take (half of the memory)"),
              bind_field("threads", request.exact.threads, "CPU threads (all cores)")};
    case Command::optimize:
      return {bind_field("time_limit", request.optimize.time_limit, "Stop EM after so many seconds (60)"),
              bind_field("threads", request.optimize.threads, "CPU threads (all cores)")};
    case Command::evaluate:
      return {bind_field("at", request.points, R"(One point, or a file with {"params_r": [[...], ...]})",
                         "X,Y|FILE.json")};
    case Command::simulate:
      return {bind_field("seed", request.simulation_seed,
                         "Makes the data repeatable (a fresh one, which is printed)"),
              bind_field("truth", request.truth_path, "Also write the values that the data were drawn from",
                         "FILE.csv")};
    case Command::claims:
    case Command::demo:
      return bind_device_options(request.compare);
    default:
      return {};
  }
}

Bindings bind_input_options(ModelRequest& model) {
  RegressionOptions& regression = model.regression;
  return {bind_field("response", regression.response, "the column to predict (y)"),
          bind_field("success", regression.success, "its value that counts as a success (1, true or yes)"),
          bind_field("predictors", regression.predictors, "the columns to use (all others)"),
          bind_field("categorical", regression.categorical, "columns of numbers that are categories"),
          bind_field("numeric", regression.numeric, "columns of numbers with a unit, dates or times"),
          bind_field("drop_missing", regression.drop_missing,
                     "leave out rows with a missing cell, and say which"),
          bind_negated_flag("no_intercept", regression.intercept, "fit no intercept"),
          bind_field("drop_first_level", regression.drop_first_level,
                     "give every factor a baseline, even with " + format_option("no_intercept")),
          bind_field("prior_sd", regression.prior_sd, "the prior sd of every coefficient (adapts)"),
          bind_field("prior_covariance", regression.prior_covariance, "the prior's covariance matrix"),
          bind_field("evidence", model.evidence, "the observed variables"),
          bind_negated_flag("automatic_gradient", model.user.hand_gradient,
                            "do not use its hand-written gradient"),
          bind_field("dimension", model.gaussian.dimension, "the number of coordinates (2)"),
          bind_field("correlation", model.gaussian.correlation, "the correlation of every pair (0)"),

          // Each of these selects one reading of an ambiguous input.
          bind_enum("decimal_mark", regression.decimal_mark, {"point", "comma"},
                    "the other mark groups thousands"),
          bind_enum("first_row", model.counts.first_row, {"header", "counts"}, "what the first row holds"),
          bind_field("labels", model.counts.labels, "the columns that hold no counts, or none"),
          bind_enum("totals", model.counts.totals, {"drop", "keep"}, "rows and columns that sum the others"),
          bind_enum("similar_names", model.network.similar_names, {"merge", "separate"},
                    "vertices such as 2 and 2.0, or Ann and ann"),
          bind_enum("table_order", model.uai.table_order, {"standard", "pgmpy", "pyagrum"},
                    "the order of a table's entries"),
          bind_enum("table_scale", model.uai.table_scale, {"linear", "log"},
                    "weights or their logarithms (log for .LG)")};
}

Bindings bind_simulation_options(ModelRequest& model) {
  return {
      bind_field("rows", model.table.rows, "rows (50)"),
      bind_field("columns", model.table.columns, "columns, with any intercept (2)"),
      bind_field("coefficients", model.table.coefficients, "their values, any intercept first (random)"),
      bind_field("missing", model.missing_probability, "the probability that an entry is left empty (0.2)"),
      bind_field("vertices", model.graph.vertices, "vertices or variables (30)"),
      bind_enum("shape", model.graph.shape, {"tree", "path", "star", "grid", "torus"}, "the graph (tree)"),
      bind_field("spin_glass", model.graph.spin_glass,
                 "the sd of an edge's normal coupling (unstructured tables)"),
      bind_field("random_field", model.graph.random_field,
                 fmt::format("the sd of a vertex's log weights (1; 0 with {})", format_option("spin_glass"))),
      bind_field("inspected", model.inspection_probability,
                 "the probability that a vertex is inspected (0.5)")};
}

// These apply both to reading a model and to simulating it.
Bindings bind_parameter_options(ModelRequest& model) {
  return {
      bind_field("noise_sd", model.noise_sd, "the sd of the response about its mean (1)"),
      bind_field("values", model.cardinality, "the number of values of a site"),
      bind_field("coupling", model.network.coupling, "the coupling between neighbours (1 on a network)"),
      bind_field("field", model.network.field, "the log weight of each infection (-0.1)"),
      bind_field("detection", model.network.detection, "the probability that an inspection finds one (0.25)"),
      bind_field("inspections", model.inspections, "a CSV file with vertex,detected")};
}

bool takes_option(const ModelKind& kind, Command command, const std::string& name) {
  return std::ranges::contains(command == Command::simulate ? kind.simulation_options : kind.options, name);
}

}  // namespace

std::vector<OptionBinding> bind_options(Command command, Request& request) {
  Bindings bindings = bind_command_options(command, request);
  const std::vector<std::string>& supported_models = get_commands()[std::to_underlying(command)].models;
  if (supported_models.empty()) return bindings;
  Bindings model_bindings = command == Command::simulate ? bind_simulation_options(request.model)
                                                         : bind_input_options(request.model);
  model_bindings.append_range(bind_parameter_options(request.model));
  for (OptionBinding& binding : model_bindings) {
    std::vector<std::string_view> models;
    for (const ModelKind& kind : get_model_kinds()) {
      if (std::ranges::contains(supported_models, kind.name) && takes_option(kind, command, binding.name))
        models.push_back(kind.name);
    }
    binding.help = fmt::format("{}: {}", fmt::join(models, ", "), binding.help);
    binding.is_model_option = true;
    binding.is_hidden = models.empty();
    bindings.push_back(std::move(binding));
  }
  return bindings;
}

void check_model_options(const Request& request, const std::set<std::string>& given_names) {
  if (get_commands()[std::to_underlying(request.command)].models.empty()) return;
  const ModelKind& kind = find_model_kind(request.model);
  if (request.command == Command::simulate && kind.simulate == nullptr)
    throw InputError("simulate serves the built-in models that read data, and not " + kind.name);
  if (given_names.contains("columns") && given_names.contains("coefficients"))
    throw InputError(fmt::format("{} excludes {}", format_option("columns"), format_option("coefficients")));
  for (const std::string& name : given_names) {
    if (!takes_option(kind, request.command, name))
      throw InputError(fmt::format("{} does not apply to the {} model", format_option(name), kind.name));
  }
  for (const std::string& name : kind.required_options) {
    if (!given_names.contains(name))
      throw InputError(fmt::format("the {} model needs {}", kind.name, format_option(name)));
  }
}

// CLI11 would read 010 as octal and wrap -1 around.
template <class Integer>
Integer parse_integer_option(std::string_view name, const std::string& text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  const double number = parse_number(text).value_or(-1);
  if (number >= 0 && number <= std::numeric_limits<std::uint32_t>::max() && number == std::floor(number))
    return static_cast<Integer>(number);
  throw InputError(fmt::format("{} takes a whole number from 0 to {}, not {}", format_option(name),
                               std::numeric_limits<Integer>::max(), quote(text)));
}

template std::uint32_t parse_integer_option(std::string_view, const std::string&);
template std::uint64_t parse_integer_option(std::string_view, const std::string&);

double parse_real_option(std::string_view name, const std::string& text) {
  if (const std::optional<double> number = parse_number(text)) return *number;
  throw InputError(fmt::format("{} takes a number, not {}", format_option(name), quote(text)));
}

std::size_t parse_choice_option(std::string_view name, const std::string& text,
                                const std::vector<std::string>& choices) {
  const auto match = std::ranges::find(choices, text);
  if (match == choices.end()) throw InputError(describe_unknown_name(format_option(name), text, choices));
  return match - choices.begin();
}

}  // namespace manychain::api
