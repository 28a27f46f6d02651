// The manychain-mpi program: rank 0 is the manychain program, and the others advance chains for it.
#include <csignal>
#include <iostream>
#include <sstream>

#include "host/cli/command_line.hpp"
#include "host/cli/command_text.hpp"
#include "host/cli/program.hpp"
#include "host/cli/signals.hpp"
#include "host/driver/distributed_store.hpp"
#include "host/io/file.hpp"
#include "host/io/stop_signals.hpp"
#include "host/mpi/mpi_ranks.hpp"

namespace manychain::cli {
namespace {

using api::Command;
using api::Request;

// Broadcasts standard input, which only rank 0 has.
void attach_ranks(Ranks& ranks, Request& request) {
  RunOptions& options = request.get_run_options();
  options.ranks = &ranks;
  if (!options.threads) options.threads = ranks.threads;
  for (std::optional<Source>* source : request.get_sources()) {
    if (!*source || (*source)->name != "-") continue;
    std::ostringstream input;
    if (ranks.index == 0) input << std::cin.rdbuf();
    std::string text = std::move(input).str();
    ranks.broadcast(text);
    *source = Source(std::move(text), "standard input");
  }
}

bool is_distributed(const Request& request) {
  return request.command == Command::sample || request.command == Command::compare;
}

int run_leader(Ranks& ranks, const std::vector<std::string>& arguments) {
  bool has_followers = false;
  std::optional<GracefulStop> graceful_stop;
  const int status = run_program(arguments, [&](Request& request) {
    has_followers = is_distributed(request);
    if (!has_followers) return;
    attach_ranks(ranks, request);
    graceful_stop.emplace();  // exiting at once would leave the other ranks waiting
    // Open MPI's mpirun sends SIGCONT, SIGTERM and SIGKILL a second apart, so this doubles the time for a
    // save.
    request.get_run_options().save_request = watch_sigcont();
  });
  if (has_followers) dismiss(ranks);
  return status;
}

void run_follower(Ranks& ranks, const std::vector<std::string>& arguments) {
  // The leader handles these, and needs the others' chains to save them.
  for (const int number : stop_signals) std::signal(number, SIG_IGN);
  std::ostringstream discarded_help;
  std::optional<CommandLine> command_line;
  try {
    command_line = parse_command_line(arguments, discarded_help);
  } catch (const InputError&) {
    return;  // the leader reports the error
  }
  if (!command_line || !is_distributed(command_line->request)) return;
  Request& request = command_line->request;
  attach_ranks(ranks, request);
  follow(ranks, [&] { return std::pair(load_model(request), request.get_run_options()); });
}

}  // namespace
}  // namespace manychain::cli

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  manychain::reserve_standard_descriptors();  // before MPI opens sockets and shared memory
  manychain::cli::set_command_line_spelling();
  manychain::MpiRanks ranks;
  if (ranks.index == 0) return manychain::cli::run_leader(ranks, arguments);
  manychain::cli::run_follower(ranks, arguments);
  return 0;
}
