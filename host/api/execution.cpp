#include "host/api/execution.hpp"

#include <fmt/format.h>

#include <ranges>
#include <sstream>

#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/driver/settings.hpp"
#include "manychain/report.hpp"

namespace manychain::api {
namespace {

// Replacing a file that one of these is redirected to would discard the printed text.
std::vector<std::string> get_stream_paths() { return {"/dev/stdout", "/dev/stderr"}; }

std::vector<std::string> get_input_paths(Request& request) {
  std::vector<std::string> paths{request.model.name};
  for (const std::optional<Source>* source : request.get_sources()) {
    if (*source && (*source)->is_file()) paths.push_back((*source)->name);
  }
  std::vector<std::string> kernels = request.compare.kernels;
  if (request.sample.kernel) kernels.push_back(*request.sample.kernel);
  for (const std::string& kernel : kernels) paths.push_back(SamplerSpec(kernel).find_header().value_or(""));
  return paths;
}

// Reads a list such as "0.3,-0.4" as one point, and anything else as JSON.
std::vector<std::vector<double>> load_points(std::optional<Source> source) {
  if (!source) throw InputError(fmt::format("{} needs {}", format_command("evaluate"), format_option("at")));
  const auto is_space = [](char character) { return character == ' '; };
  std::vector<double> point;
  for (const auto part : std::views::split(source->name, ',')) {
    const std::optional<double> number =
        parse_number(std::string_view(std::views::drop_while(part, is_space)));
    if (!number) return read_points(std::move(*source));
    point.push_back(*number);
  }
  return {point};
}

}  // namespace

Execution::Execution(Request request) : request_(std::move(request)), stop_(request_.get_run_options().stop) {
  request_.exact.stop = stop_;
  request_.exact.on_progress = request_.get_run_options().on_progress;
  if (request_.report_path) request_.get_run_options().with_plots = true;
  if (request_.draws_path || request_.keeps_draws) request_.sample.draws = {request_.draws_chain_count};
  for (const auto& [name, is_given] : {std::pair{"draws.chains", request_.draws_chain_count.has_value()},
                                       {"weighted_draws", request_.weighted_draws}}) {
    if (is_given && !request_.sample.draws)
      throw InputError(fmt::format("{} needs {}", format_option(name), format_option("draws")));
  }
  check_outputs();
  if (request_.draws_path) request_.sample.draws->folder = get_parent_directory(*request_.draws_path);
  if (request_.get_run_options().checkpoint && request_.sample.draws)
    request_.sample.draws->folder =
        get_parent_directory(get_spool_path(*request_.get_run_options().checkpoint));
  if (request_.init) request_.get_run_options().init = read_init(std::move(*request_.init));
  if (request_.command == Command::evaluate) points_ = load_points(std::move(request_.points));
  if (request_.command != Command::claims && request_.command != Command::devices)
    model_ = load_model(request_);
}

void Execution::check_outputs() {
  std::vector<std::string> used_paths = get_input_paths(request_);
  used_paths.append_range(get_stream_paths());
  if (const std::optional<std::string>& path = request_.get_run_options().checkpoint) {
    std::vector<std::string> checkpoint_paths{*path, get_lock_path(*path)};
    if (request_.sample.draws) checkpoint_paths.push_back(get_spool_path(*path));
    for (const std::string& output : checkpoint_paths) {
      check_output_path(output, used_paths);
      used_paths.push_back(output);
    }
    request_.get_run_options().checkpoint_lock = &checkpoint_lock_.emplace(*path);
  }
  if (request_.draws_path) {
    check_draws_path(*request_.draws_path, used_paths);
    used_paths.push_back(*request_.draws_path);
  }
  if (request_.report_path) report_.emplace(*request_.report_path, used_paths);
}

AnyResult Execution::run() const {
  const auto set_total_seconds = [&](auto result) -> AnyResult {
    if constexpr (requires { result.run; }) {
      result.run.total_seconds = stopwatch_.seconds();
    } else {
      result.total_seconds = stopwatch_.seconds();
    }
    return result;
  };
  switch (request_.command) {
    case Command::sample:
      return set_total_seconds(sample(*model_, request_.sample));
    case Command::compare:
      return set_total_seconds(compare(*model_, request_.compare));
    case Command::exact:
      return set_total_seconds(exact(*model_, request_.exact));
    case Command::optimize:
      return set_total_seconds(optimize(*model_, request_.optimize));
    case Command::evaluate:
      return set_total_seconds(evaluate(*model_, points_));
    case Command::claims:
      return claims(request_.compare);
    default:
      return list_devices();
  }
}

void Execution::write_files(const AnyResult& any_result) const {
  const auto write = [&]<class Concrete>(const Concrete& result) {
    if constexpr (std::derived_from<Concrete, Result>) {
      if (result.is_partial) return;
      if (report_) report_->write(to_html(result, request_.format_invocation(result.run.seed)));
      if constexpr (std::same_as<Concrete, SampleResult>) {
        if (request_.draws_path && result.draws)
          write_draws(*select_draws(result, request_.weighted_draws), *request_.draws_path, stop_,
                      request_.sample.threads);
      }
    }
  };
  std::visit(write, any_result);
}

const Draws* select_draws(const SampleResult& result, bool weighted) {
  return weighted && result.draws && result.draws->weighted ? result.draws->weighted.get()
                                                            : result.draws.get();
}

Simulation simulate(Request request, std::ostream& data) {
  const std::uint64_t seed = request.simulation_seed ? *request.simulation_seed : draw_seed();
  request.model.table.seed = request.model.graph.seed = seed;
  const std::optional<Source>& inspections_path = request.model.inspections;
  std::optional<OutputFile> truth_file;
  std::optional<OutputFile> inspections_file;
  std::vector<std::string> used_paths = get_stream_paths();
  if (inspections_path) {
    inspections_file.emplace(inspections_path->name, used_paths);
    used_paths.push_back(inspections_path->name);
  }
  if (request.truth_path) truth_file.emplace(*request.truth_path, used_paths);
  std::ostringstream inspections;
  Truth truth = find_model_kind(request.model).simulate(request.model, {data, inspections});
  if (inspections_file) inspections_file->write(inspections.str());
  if (truth_file) truth_file->write(to_csv(truth));
  return {seed, std::move(truth), std::move(inspections).str()};
}

}  // namespace manychain::api
