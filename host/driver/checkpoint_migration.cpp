// Format 1 is an ordered list of fields, each a name, a zero byte, an 8-byte length and a little-endian
// value. The length and the value already form a chunk, so the migration only appends a document that refers
// to them.
#include "host/driver/checkpoint_migration.hpp"

#include <algorithm>
#include <cstring>

namespace manychain {
namespace {

class Format1Reader {
 public:
  explicit Format1Reader(const ByteSource& source) : source_(source) {}

  bool is_next(std::string_view name) const {
    return source_.size - offset_ > name.size() &&
           read_at(offset_, name.size() + 1) == std::string(name) + '\0';
  }

  // Returns the offset of the field's chunk.
  std::uint64_t skip(std::string_view name) {
    require(is_next(name) && source_.size - offset_ > name.size() + length_bytes, name);
    const std::size_t chunk_offset = offset_ + name.size() + 1;
    const auto length = decode<std::uint64_t>(read_at(chunk_offset, length_bytes), name);
    require(length <= source_.size - chunk_offset - length_bytes, name);
    offset_ = chunk_offset + length_bytes + length;
    return chunk_offset;
  }

  std::string read_string(std::string_view name) {
    const std::size_t value_offset = skip(name) + length_bytes;
    return read_at(value_offset, offset_ - value_offset);
  }

  template <class T>
  T read(std::string_view name) {
    return decode<T>(read_string(name), name);
  }

  template <class T>
  std::optional<T> read_optional(std::string_view name) {
    const std::string bytes = read_string(name);
    return bytes.empty() ? std::nullopt : std::optional(decode<T>(bytes, name));
  }

  bool read_flag(std::string_view name) { return read<std::uint8_t>(name) != 0; }

  // The length of a list whose items follow.
  std::size_t read_count(std::string_view name) {
    const auto count = read<std::uint64_t>(name);
    require(count <= source_.size - offset_, name);
    return count;
  }

 private:
  static constexpr std::size_t length_bytes = sizeof(std::uint64_t);

  static void require(bool is_valid, std::string_view name) {
    if (!is_valid) throw ArchiveError("its format 1 field '" + std::string(name) + "' is missing or invalid");
  }

  template <class T>
  static T decode(const std::string& bytes, std::string_view name) {
    require(bytes.size() == sizeof(T), name);
    T value{};
    std::memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  std::string read_at(std::size_t offset, std::size_t byte_count) const {
    std::string bytes(byte_count, '\0');
    if (byte_count > 0) source_.read_at(offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
  }

  const ByteSource& source_;
  std::size_t offset_ = 0;
};

// Returns the number of chains.
std::uint32_t migrate_superchains(Format1Reader& input, Archive output, const std::string& prefix = "") {
  const std::uint32_t chain_count =
      output.exchange("chain_count", input.read<std::uint32_t>(prefix + "chains"));
  output.exchange("count", input.read<std::uint32_t>(prefix + "superchains"));
  return chain_count;
}

// Returns the number of chains.
std::uint64_t migrate_table(Format1Reader& input, Archive output) {
  const std::uint64_t chain_count = output.exchange("chain_count", input.read<std::uint64_t>("chains"));
  output.exchange("values", input.skip("table"));
  return chain_count;
}

void migrate_list(Format1Reader& input, std::string_view name, Archive output,
                  const std::function<void(Format1Reader&, Archive)>& migrate_item) {
  const std::size_t count = output.exchange_item_count(input.read_count(name));
  for (std::size_t index = 0; index < count; ++index) migrate_item(input, output.get_item(index));
}

// Format 1 named an option by its command-line flag.
std::string convert_setting_name(std::string name) {
  if (!name.starts_with("--")) return name;
  std::ranges::replace(name, '-', '_');
  return name.substr(2);
}

void migrate_settings(Format1Reader& input, Archive output) {
  const std::string command = output.exchange("command", input.read_string("command"));
  output.exchange("model", input.read_string("model"));
  for (Archive model_settings = output.get_child("model_settings"); input.is_next("setting");) {
    const std::string name = input.read_string("setting");
    model_settings.exchange(convert_setting_name(name), input.read_string(name));
  }
  output.exchange("samplers", input.read_string(command == "sample" ? "--kernel" : "--kernels"));
  output.exchange("precision", input.read_string("--precision"));
  const std::string code_digest = input.read_string("code in its headers");
  output.exchange("warmup", input.read_string("--warmup"));
  output.exchange("quantities", input.read_string("--quantities"));
  output.exchange("draws", input.read_string("--draws"));
  output.exchange("draws_chains", input.read_string("--draws-chains"));
  output.exchange("strides", input.skip("strides"));
  output.exchange("seed", input.read<std::uint64_t>("seed"));
  migrate_superchains(input, output.get_child("superchains"));
  // On a GPU, the digest covered the CUDA toolkit's headers too, so it cannot be compared.
  if (output.exchange("backend", input.read_string("backend")) != "cuda")
    output.exchange("code_digest", code_digest);
  output.exchange("step_count", input.read_optional<std::uint32_t>("steps"));
}

void migrate_coordinates(Format1Reader& input, Archive output) {
  output.exchange("offsets", input.skip("offsets"));
  output.exchange("units", input.skip("units"));
  Archive metric = output.get_child("metric");
  metric.exchange("centre", input.skip("centre"));
  metric.exchange("scale", input.skip("scale"));
}

void migrate_parameters(Format1Reader& input, Archive output) {
  const auto set = [&](std::string_view key, double value) { output.exchange(key, value); };
  set("step_size", input.read<double>("step size"));
  set("jitter", input.read<double>("jitter"));
  set("leapfrog_step_count", input.read<std::uint32_t>("leapfrog steps"));
  set("max_gradient_norm", input.read<double>("largest gradient"));
  set("ascent_step_count", input.read<std::uint32_t>("ascent steps"));
  set("learning_rate", input.read<double>("learning rate"));
  set("noise", input.read<double>("noise"));
  set("is_systematic", input.read<std::uint8_t>("systematic"));
  set("metropolis_coordinate_count", input.read<std::uint32_t>("metropolis coordinates"));
  set("persistence", input.read<double>("persistence"));
  set("power", input.read<double>("power"));
  set("has_scale_move", input.read<std::uint8_t>("scale move"));
  set("has_ridge_move", input.read<std::uint8_t>("ridge move"));
  set("integrator", input.read<std::uint8_t>("rotates"));
  set("entry_step_count", input.read<std::uint32_t>("entry steps"));
  set("entry_step_size", input.read<double>("entry step size"));
  set("entry_leapfrog_step_count", input.read<std::uint32_t>("entry leapfrog steps"));
  set("uses_reduced_force", 0);
}

void migrate_batch(Format1Reader& input, Archive output, std::uint32_t chain_count) {
  Archive progress = output.get_child("progress");
  migrate_parameters(input, progress.get_child("parameters"));
  progress.exchange("total_step_count", input.read<std::uint32_t>("steps taken"));
  progress.exchange("recorded_step_count", input.read<std::uint32_t>("steps recorded"));
  progress.exchange("is_cache_stale", input.read_flag("state is new"));
  for (const char* const part : {"state", "sums"}) {
    Archive tables = output.get_child(part);
    for (std::size_t index = 0, first_chain = 0; first_chain < chain_count; ++index)
      first_chain += migrate_table(input, tables.get_item(index));
  }
}

void migrate_mark(Format1Reader& input, Archive output) {
  output.exchange("step_count", input.read<std::uint32_t>("mark steps"));
  output.exchange("sums", input.skip("mark"));
}

void migrate_window(Format1Reader& input, Archive output) {
  migrate_superchains(input, output.get_child("superchains"), "window ");
  output.exchange("step_count", input.read<std::uint32_t>("window steps"));
  output.exchange("moments", input.skip("moments"));
  migrate_mark(input, output.get_child("midpoint"));
  migrate_mark(input, output.get_child("after_midpoint"));
  migrate_list(input, "batches", output.get_child("batch_ends"), migrate_mark);
}

void migrate_trace(Format1Reader& input, Archive output) {
  output.exchange("first_slot", input.read<std::uint32_t>("first traced slot"));
  output.exchange("max_snapshot_count", input.read<std::uint32_t>("most snapshots"));
  output.exchange("spacing", input.read<std::uint32_t>("spacing"));
  migrate_list(input, "snapshots", output.get_child("snapshots"), migrate_table);
}

void migrate_timer(Format1Reader& input, Archive output) {
  output.exchange("launch_count", input.read<double>("launches"));
  output.exchange("step_count", input.read<double>("timed steps"));
  output.exchange("seconds", input.read<double>("seconds"));
  output.exchange("weighted_squared_seconds", input.read<double>("squared seconds"));
}

void migrate_draws(Format1Reader& input, Archive output) {
  output.exchange("tile_step_count", input.read<std::uint32_t>("steps in a tile"));
  Archive tiles = output.get_child("tiles");
  tiles.exchange("offset", input.read<std::uint64_t>("first byte of the tiles"));
  migrate_list(input, "tiles", tiles.get_child("digests"),
               [](Format1Reader& reader, Archive item) { item.set(reader.read_string("digest")); });
  migrate_list(input, "waiting draws", output.get_child("pending_draws"),
               [](Format1Reader& reader, Archive item) { item.set(reader.skip("rows")); });
  migrate_table(input, output.get_child("last_sums"));
}

// Returns the run's phase if this is the last sampler that it has started.
std::string migrate_sampler_run(Format1Reader& input, Archive output) {
  migrate_coordinates(input, output.get_child("coordinates"));
  output.exchange("tuning_seconds", input.read<double>("tuning seconds"));
  const std::uint32_t attempt_count = output.exchange("attempt_count", input.read<std::uint32_t>("attempts"));
  const std::optional<std::uint8_t> is_warm = input.read_optional<std::uint8_t>("warmed up");
  output.exchange("is_warmup_complete", is_warm.value_or(0) != 0);
  const std::uint32_t chain_count = migrate_superchains(input, output.get_child("superchains"));
  input.skip("has evaluator");
  migrate_batch(input, output.get_child("batch"), chain_count);
  Archive window = output.get_child("window");
  migrate_window(input, window);
  input.skip("leapfrog growth");
  window.exchange("first_step", input.read<std::uint32_t>("window start"));
  output.exchange("target_step_count", input.read<std::uint32_t>("target"));
  migrate_trace(input, output.get_child("trace"));
  migrate_timer(input, output.get_child("timer"));
  output.exchange("discarded_seconds", input.read<double>("discarded seconds"));
  output.exchange("warmup_autocorrelation_time", input.read<double>("autocorrelation time"));
  if (input.is_next("steps in a tile")) migrate_draws(input, output.get_child("draws"));
  if (attempt_count > 0) return "sampling";
  return is_warm ? "tuning" : "warmup";
}

void migrate_run(Format1Reader& input, Archive& output) {
  migrate_settings(input, output.get_child("settings"));
  const auto run_count = input.read<std::uint32_t>("kernels started");
  Archive runs = output.get_child("sampler_runs");
  for (std::size_t index = 0; index < run_count; ++index)
    output.exchange("phase", migrate_sampler_run(input, runs.get_item(index)));
}

}  // namespace

ByteSource migrate_format_1(const ByteSource& fields) {
  Format1Reader input(fields);
  std::string suffix;
  Archive::write([&](std::string_view bytes) { suffix += bytes; },
                 [&](Archive& output) { migrate_run(input, output); }, fields.size);
  const std::size_t size = fields.size + suffix.size();
  // No chunk spans both parts.
  return {size, [fields, suffix = std::move(suffix)](std::size_t offset, std::span<std::byte> destination) {
            if (offset < fields.size) return fields.read_at(offset, destination);
            std::memcpy(destination.data(), &suffix[offset - fields.size], destination.size());
          }};
}

}  // namespace manychain
