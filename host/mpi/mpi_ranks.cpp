#include "host/mpi/mpi_ranks.hpp"

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <limits>

#include "host/runtime/discovery.hpp"
#include "host/runtime/resource_limits.hpp"

namespace manychain {
namespace {

constexpr int leader = 0;

// MPI counts in int.
template <class Transfer>
void for_each_chunk(std::string& message, Transfer transfer) {
  constexpr std::size_t chunk_size = 1 << 30;
  for (std::size_t offset = 0; offset < message.size(); offset += chunk_size)
    transfer(&message[offset], static_cast<int>(std::min(chunk_size, message.size() - offset)));
}

std::uint32_t query_communicator(int (*query)(MPI_Comm, int*), MPI_Comm communicator) {
  int value = 0;
  query(communicator, &value);
  return value;
}

void share_limits(ScopedLimits& limits, MPI_Comm machine) {
  constexpr std::uint64_t padding = std::numeric_limits<std::uint64_t>::max();
  std::vector<std::uint64_t> local = limits.get_scopes();
  auto size = static_cast<int>(local.size());
  MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_MAX, machine);
  local.resize(size, padding);
  std::vector<std::uint64_t> all(local.size() * query_communicator(MPI_Comm_size, machine));
  MPI_Allgather(local.data(), size, MPI_UINT64_T, all.data(), size, MPI_UINT64_T, machine);
  limits.share_among(all);
}

// A launcher such as srun does not end the other ranks when one merely exits.
[[noreturn]] void abort_job() {
  try {
    if (const std::exception_ptr exception = std::current_exception()) std::rethrow_exception(exception);
  } catch (const std::exception& error) {
    std::cerr << "manychain: rank " << query_communicator(MPI_Comm_rank, MPI_COMM_WORLD) << ": "
              << error.what() << '\n';
  }
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::abort();
}

}  // namespace

MpiRanks::MpiRanks() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  std::set_terminate(abort_job);
  index = query_communicator(MPI_Comm_rank, MPI_COMM_WORLD);
  count = query_communicator(MPI_Comm_size, MPI_COMM_WORLD);
  divide_node_resources();
}

MpiRanks::~MpiRanks() { MPI_Finalize(); }

void MpiRanks::divide_node_resources() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, static_cast<int>(index), MPI_INFO_NULL, &machine);
  index_on_machine = query_communicator(MPI_Comm_rank, machine);
  cpu_set_t local{};
  sched_getaffinity(0, sizeof local, &local);
  std::vector<cpu_set_t> all(query_communicator(MPI_Comm_size, machine));
  MPI_Allgather(&local, sizeof local, MPI_BYTE, all.data(), sizeof local, MPI_BYTE, machine);
  share_limits(get_process_limits().memory_bytes, machine);
  share_limits(get_process_limits().cpu_count, machine);
  MPI_Comm_free(&machine);
  int sharing_rank_count = 0;
  for (cpu_set_t& cores : all) {
    CPU_AND(&cores, &cores, &local);
    sharing_rank_count += CPU_COUNT(&cores) > 0 ? 1 : 0;
  }
  threads = std::clamp<std::uint32_t>(CPU_COUNT(&local) / std::max(1, sharing_rank_count), 1,
                                      count_available_cores());
}

void MpiRanks::broadcast(std::string& message) noexcept {
  std::uint64_t size = message.size();
  MPI_Bcast(&size, 1, MPI_UINT64_T, leader, MPI_COMM_WORLD);
  message.resize(size);
  for_each_chunk(message,
                 [](char* bytes, int length) { MPI_Bcast(bytes, length, MPI_BYTE, leader, MPI_COMM_WORLD); });
}

std::vector<std::string> MpiRanks::gather(std::string message) noexcept {
  const std::uint64_t size = message.size();
  std::vector<std::uint64_t> sizes(count);
  MPI_Gather(&size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, leader, MPI_COMM_WORLD);
  if (index != leader) {
    for_each_chunk(message, [](char* bytes, int length) {
      MPI_Send(bytes, length, MPI_BYTE, leader, 0, MPI_COMM_WORLD);
    });
    return {};
  }
  std::vector<std::string> messages(count);
  std::vector<MPI_Request> pending;
  messages[leader] = std::move(message);
  for (int rank = 1; rank < static_cast<int>(count); ++rank) {
    messages[rank].resize(sizes[rank]);
    for_each_chunk(messages[rank], [&](char* bytes, int length) {
      MPI_Irecv(bytes, length, MPI_BYTE, rank, 0, MPI_COMM_WORLD, &pending.emplace_back());
    });
  }
  MPI_Waitall(static_cast<int>(pending.size()), pending.data(), MPI_STATUSES_IGNORE);
  return messages;
}

}  // namespace manychain
