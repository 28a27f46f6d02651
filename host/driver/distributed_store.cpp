#include "host/driver/distributed_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <map>
#include <ranges>

#include "host/core/digest.hpp"
#include "host/driver/self_test.hpp"
#include "host/driver/settings.hpp"
#include "host/runtime/discovery.hpp"
#include "host/runtime/local_store.hpp"
#include "host/samplers/registry.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

enum class Action : std::uint32_t {
  self_test,
  open,
  close,
  dismiss,
  start,
  launch,
  clear_sums,
  reduce,
  read,
  write
};
enum class Status : std::uint32_t { ok, bad_input, gpu_failed, failed };

// All ranks run one build, so a trivially copyable struct needs no keys.
template <class Plain>
void serialize_plain(Archive& archive, std::string_view key, Plain& value) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  value = archive.exchange(key, std::vector<Plain>{value}).at(0);
}

struct OpenRequest {
  std::string model;
  std::string kernel;
  Coordinates coordinates;
  std::string backend;
  BatchShape shape;

  void serialize(Archive& archive) {
    archive("model", model);
    archive("kernel", kernel);
    archive("coordinates", coordinates);
    archive("backend", backend);
    serialize_plain(archive, "shape", shape);
  }
};

struct SelfTestRequest {
  std::vector<std::string> kernels;
  BatchShape shape;

  void serialize(Archive& archive) {
    archive("kernels", kernels);
    serialize_plain(archive, "shape", shape);
  }
};

// The arguments of every action. A message holds only those of its own action.
struct Request {
  Action action{};
  std::uint32_t store = 0;
  ChainProgress progress{};
  LaunchRequest launch{};
  Selection selection{};
  std::vector<kernels::Linearisation> linearisations{};
  std::vector<Start> starts{};
  ChainTable table{};
  OpenRequest open_request{};
  SelfTestRequest self_test{};

  void serialize(Archive& archive) {
    archive("action", action);
    archive("store", store);
    if (action == Action::self_test) archive("self_test", self_test);
    if (action == Action::open) archive("open_request", open_request);
    if (action == Action::start) archive("starts", starts);
    if (action == Action::launch) archive("progress", progress);
    if (action == Action::launch) serialize_plain(archive, "launch", launch);
    if (action == Action::reduce) archive("linearisations", linearisations);
    if (action == Action::read || action == Action::write) serialize_plain(archive, "selection", selection);
    if (action == Action::write) archive("table", table);
  }
};

struct Reply {
  Status status = Status::ok;
  std::string error{};
  double copy_seconds = 0;
  std::vector<kernels::Moments> moments{};
  std::vector<ChainTable> tables{};  // the table of a read, or the draws of a launch

  void serialize(Archive& archive) {
    archive("status", status);
    archive("error", error);
    archive("copy_seconds", copy_seconds);
    archive("moments", moments);
    archive("tables", tables);
  }
};

template <class Message>
std::string pack_message(Message& message) {
  return Archive::write_bytes([&](Archive& archive) { message.serialize(archive); });
}

template <class Message>
Message unpack_message(std::string_view bytes) {
  Message message{};
  Archive::read_bytes(bytes, [&](Archive& archive) { message.serialize(archive); });
  return message;
}

std::string compute_fingerprint(const Sampler& sampler, const Device& device, Precision precision) {
  Digest all;
  for (const Setting& setting : sampler.get_model().settings()) all.add(setting.value);
  return all.add(sampler.compute_code_digest(device, precision)).hex();
}

// A rank that fails still replies, or the others would deadlock.
Reply catch_error(const std::function<Reply()>& work) try { return work(); } catch (const InputError& error) {
  return {Status::bad_input, error.what()};
} catch (const GpuError& error) {
  return {Status::gpu_failed, error.what()};
} catch (const std::exception& error) {
  return {Status::failed, error.what()};
}

Reply execute_request(const Request& request, LocalStore& store) {
  Reply reply;
  if (request.action == Action::start) store.start(request.starts);
  if (request.action == Action::launch) {
    LaunchResult result = store.launch(request.progress, request.launch).get();
    reply.copy_seconds = result.copy_seconds;
    reply.tables.assign_range(result.draws | std::views::as_rvalue);
  }
  if (request.action == Action::clear_sums) store.clear_sums();
  if (request.action == Action::reduce) store.reduce(request.linearisations, reply.moments);
  if (request.action == Action::read) reply.tables.push_back(store.read(request.selection).get());
  if (request.action == Action::write)
    store.write(request.selection.part, request.selection.chains.first, request.table);
  return reply;
}

void broadcast_request(Ranks& ranks, Request& request) {
  std::string message = pack_message(request);
  ranks.broadcast(message);
}

// Every rank's reply, in order. Throws the first error.
std::vector<Reply> gather_replies(Ranks& ranks, Reply leader_reply) {
  std::vector<Reply> replies;
  replies.push_back(std::move(leader_reply));
  for (const std::string& message : ranks.gather("")) {
    if (!message.empty()) replies.push_back(unpack_message<Reply>(message));
  }
  for (std::size_t rank = 0; rank < replies.size(); ++rank) {
    if (replies[rank].status == Status::ok) continue;
    const std::string message = fmt::format("rank {}: {}", rank, replies[rank].error);
    if (replies[rank].status == Status::bad_input) throw InputError(message);
    if (replies[rank].status == Status::gpu_failed) throw GpuError(message);
    throw std::runtime_error(message);
  }
  return replies;
}

// Joins the rows of table `index` of all replies. The table of a rank with no selected chain is empty.
ChainTable concatenate_rows(const std::vector<Reply>& replies, std::size_t index) {
  std::size_t row_count = 0;
  std::size_t column_count = 0;
  for (const Reply& reply : replies) {
    row_count += reply.tables[index].get_chain_count();
    column_count = std::max(column_count, reply.tables[index].get_slot_count());
  }
  ChainTable all(row_count, column_count);
  for (std::size_t first_row = 0; const Reply& reply : replies) {
    const ChainTable& table = reply.tables[index];
    for (std::size_t column = 0; column < table.get_slot_count(); ++column)
      std::ranges::copy(table.column(column), &all(first_row, column));
    first_row += table.get_chain_count();
  }
  return all;
}

class DistributedStore final : public ChainStore {
 public:
  DistributedStore(Ranks& ranks, OpenRequest open_request, const Device& device, const DeviceSampler& sampler)
      : ranks_(ranks),
        slot_count_(open_request.shape.layout.slot_count()),
        local_store_(device, sampler, open_request.shape, {0, ranks.count}) {
    send_request({.action = Action::open, .open_request = std::move(open_request)});
  }

  ~DistributedStore() override {
    Request request{Action::close, id_};
    broadcast_request(ranks_, request);
  }

  const kernels::StateLayout& get_state_layout() const override { return local_store_.get_state_layout(); }
  void start(const std::vector<Start>& starts) override {
    send_request({.action = Action::start, .starts = starts});
  }
  void clear_sums() override { send_request({Action::clear_sums}); }

  Future<LaunchResult> launch(const ChainProgress& progress, const LaunchRequest& request) override {
    const Stopwatch stopwatch;
    const std::vector<Reply> replies =
        send_request({.action = Action::launch, .progress = progress, .launch = request});
    LaunchResult result{.seconds = stopwatch.seconds()};
    for (const Reply& reply : replies)
      result.copy_seconds = std::max(result.copy_seconds, reply.copy_seconds);
    for (std::size_t i = 0; i < result.draws.size(); ++i) result.draws[i] = concatenate_rows(replies, i);
    return Future(std::move(result));
  }

  std::uint32_t get_draw_capacity(const kernels::DrawBuffer& buffer) const override {
    return local_store_.get_draw_capacity(buffer);
  }

  void reduce(const std::vector<kernels::Linearisation>& linearisations,
              std::vector<kernels::Moments>& all) override {
    const std::vector<Reply> replies =
        send_request({.action = Action::reduce, .linearisations = linearisations});
    all.clear();
    for (std::size_t slot = 0; slot < slot_count_; ++slot) {
      for (const Reply& reply : replies) {
        const std::size_t block_count = reply.moments.size() / slot_count_;
        std::ranges::copy(std::span(reply.moments).subspan(slot * block_count, block_count),
                          std::back_inserter(all));
      }
    }
  }

  Future<ChainTable> read(const Selection& selection) override {
    return Future(concatenate_rows(send_request({.action = Action::read, .selection = selection}), 0));
  }

  void write(Part part, std::uint32_t first_chain, const ChainTable& table) override {
    send_request({.action = Action::write, .selection = {part, 0, 0, {first_chain, 0}}, .table = table});
  }

 private:
  std::vector<Reply> send_request(Request request) {
    request.store = id_;
    broadcast_request(ranks_, request);
    return gather_replies(ranks_, catch_error([&] { return execute_request(request, local_store_); }));
  }

  static inline std::atomic<std::uint32_t> store_count;
  Ranks& ranks_;
  std::uint32_t id_ = store_count++;
  std::size_t slot_count_;
  LocalStore local_store_;
};

// The stores and the device of a rank other than the leader.
class Follower {
 public:
  Follower(const Ranks& ranks, const std::function<std::pair<ModelPointer, RunOptions>()>& load)
      : ranks_(ranks), loaded_(std::async(std::launch::deferred, load)) {
    loaded_.wait();
  }

  Reply handle(const Request& request) {
    if (request.action == Action::self_test) {
      choose_gpu(request.self_test);
      return {};
    }
    if (request.action == Action::open) stores_.emplace(request.store, open_shard(request.open_request));
    return execute_request(request, stores_.at(request.store));
  }

  void close(std::uint32_t store) { stores_.erase(store); }

 private:
  // The ranks of a machine begin at different cards, and each takes the first that passes for all kernels.
  void choose_gpu(const SelfTestRequest& request) {
    const auto& [model, options] = loaded_.get();
    gpu_ = open_gpu(ranks_.index_on_machine, options.threads, [&](const Device& gpu) {
      for (const std::string& kernel : request.kernels)
        run_self_test(*model, SamplerSpec(kernel), gpu, request.shape, options);
    });
  }

  LocalStore open_shard(const OpenRequest& open_request) const;

  const Ranks& ranks_;
  std::shared_future<std::pair<ModelPointer, RunOptions>> loaded_;
  std::optional<Device> gpu_;
  std::map<std::uint32_t, LocalStore> stores_;
};

LocalStore Follower::open_shard(const OpenRequest& open_request) const {
  const Model& model = *loaded_.get().first;
  const RunOptions& options = loaded_.get().second;
  const Device device =
      open_request.backend == "cuda" ? gpu_.value() : open_cpu(open_request.backend, options.threads);
  const SamplerPointer sampler =
      make_sampler(model, open_request.kernel, device.is_gpu ? open_cpu({}, 1) : device);
  const Precision precision = open_request.shape.precision;
  DeviceSampler loaded = sampler->load(device, precision);
  if (compute_fingerprint(*sampler, device, precision) != open_request.model)
    throw InputError("its input or headers differ from those of rank 0");
  loaded.model = sampler->upload(open_request.coordinates, device, precision);
  return {apply_memory_limit(device, options), loaded, open_request.shape, {ranks_.index, ranks_.count}};
}

}  // namespace

std::unique_ptr<ChainStore> make_distributed_store(Ranks& ranks, const SamplerRecipe& recipe,
                                                   const Device& device, const DeviceSampler& sampler,
                                                   const BatchShape& shape) {
  OpenRequest open_request{compute_fingerprint(recipe.sampler, device, shape.precision),
                           recipe.sampler.get_spec().text, recipe.coordinates, device.backend, shape};
  return std::make_unique<DistributedStore>(ranks, std::move(open_request), device, sampler);
}

void run_self_test_on_followers(Ranks& ranks, std::span<const SamplerPointer> samplers,
                                const BatchShape& shape) {
  SelfTestRequest self_test{.shape = shape};
  for (const SamplerPointer& sampler : samplers) self_test.kernels.push_back(sampler->get_spec().text);
  Request request{Action::self_test};
  request.self_test = std::move(self_test);
  broadcast_request(ranks, request);
  gather_replies(ranks, {});
}

void follow(Ranks& ranks, const std::function<std::pair<ModelPointer, RunOptions>()>& load) {
  Follower follower(ranks, load);
  for (std::string message;;) {
    ranks.broadcast(message);
    const auto request = unpack_message<Request>(message);
    if (request.action == Action::dismiss) return;
    if (request.action == Action::close) {
      follower.close(request.store);
      continue;
    }
    Reply reply = catch_error([&] { return follower.handle(request); });
    ranks.gather(pack_message(reply));
  }
}

void dismiss(Ranks& ranks) {
  Request request{Action::dismiss};
  broadcast_request(ranks, request);
}

}  // namespace manychain
