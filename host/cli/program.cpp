#include "host/cli/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <sstream>

#include "host/api/execution.hpp"
#include "host/cli/command_line.hpp"
#include "host/cli/progress_bar.hpp"
#include "host/cli/signals.hpp"
#include "host/core/text.hpp"
#include "host/io/file.hpp"

namespace manychain::cli {
namespace {

using api::Command;
using api::Request;

enum ExitStatus { trusted = 0, failed = 1, bad_input = 2, untrusted = 3, interrupted = interrupted_status };

ExitStatus print_result(const std::vector<DeviceListing>& devices, Format format) {
  std::cout << render(devices, format);
  return trusted;
}

template <class Concrete>
ExitStatus print_result(const Concrete& result, Format format) {
  if (format == Format::csv) std::cerr << describe(result);
  std::cout << render(result, format) << std::flush;
  for (const std::string& warning : result.warnings) std::cerr << "warning: " << printable(warning) << '\n';
  if constexpr (requires { result.is_partial; }) {
    if (result.is_partial) return interrupted;
  }
  return result.converged ? trusted : untrusted;
}

ExitStatus execute(Request request, Format format) {
  const bool has_files = request.draws_path || request.report_path;
  const bool can_stop = !std::ranges::contains(
      std::array{Command::exact, Command::optimize, Command::evaluate}, request.command);
  ProgressBar bar;
  request.get_run_options().on_progress = [&](const Progress& progress) { bar.show(progress); };
  request.get_run_options().stop = GracefulStop::get_flag();
  request.exact.on_plan = [&](const std::string& cost) {
    bar.erase();
    std::cerr << cost << '\n';
  };
  std::optional<GracefulStop> graceful_stop;
  request.model.user.on_compile = [&, name = request.model.name] {
    graceful_stop.emplace();  // so that the compiler's temporary directory is removed
    bar.print_line("compiling " + name + ", which is done once");
  };
  const api::Execution execution(std::move(request));

  if (can_stop) graceful_stop.emplace();
  const api::AnyResult any_result = execution.run();
  bar.erase();
  const ExitStatus status =
      std::visit([&](const auto& result) { return print_result(result, format); }, any_result);
  execution.write_files(any_result);
  if (status == interrupted && has_files)
    std::cerr << "warning: a partial run writes no draws and no report.\n";
  return status;
}

ExitStatus run_demo(const Request& demo) {
  ExitStatus worst = trusted;
  for (const char* separator = ""; const auto& [heading, request] : api::make_demo_requests(demo)) {
    std::cout << std::exchange(separator, "\n") << heading << "\n\n";
    worst = std::max(worst, execute(request, Format::table));
    if (worst == interrupted) break;
  }
  return worst;
}

ExitStatus run_simulate(const Request& request) {
  constexpr std::size_t max_shown_value_count = 10;
  const api::Simulation simulation = api::simulate(request, std::cout);
  std::vector<std::string> values{fmt::format("seed {}", simulation.seed)};
  for (const NamedValue& value : simulation.truth)
    values.push_back(fmt::format("{} is {:.6g}", value.name, value.value));
  std::cerr << format_list(values, 1 + max_shown_value_count) << '\n';
  return trusted;
}

ExitStatus run_command(Request request, Format format) {
  if (request.command == Command::demo) return run_demo(request);
  return request.command == Command::simulate ? run_simulate(request) : execute(std::move(request), format);
}

ExitStatus report_error(const std::string& message, ExitStatus status) {
  std::cerr << "manychain: " << printable(message) << '\n';
  return status;
}

}  // namespace

int run_program(const std::vector<std::string>& arguments, const std::function<void(Request&)>& adapt) try {
  reserve_standard_descriptors();
  install_signal_handlers();
  std::optional<CommandLine> command_line = parse_command_line(arguments, std::cout);
  if (command_line && adapt) adapt(command_line->request);
  const ExitStatus status =
      command_line ? run_command(std::move(command_line->request), command_line->format) : trusted;
  return std::cout.flush() ? status : report_error("cannot write to standard output", failed);
} catch (const CompileError& error) {
  std::istringstream lines(std::string("manychain: ") + error.what());
  for (std::string line; std::getline(lines, line);) std::cerr << printable(line) << '\n';
  return bad_input;
} catch (const InputError& error) {
  return report_error(error.what(), bad_input);
} catch (const Interrupted& error) {
  return report_error(error.what(), interrupted);
} catch (const std::bad_alloc&) {
  return report_error("out of memory", failed);
} catch (const std::exception& error) {
  return report_error(error.what(), failed);
}

}  // namespace manychain::cli
