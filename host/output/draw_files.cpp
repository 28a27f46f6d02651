// Draws as CSV for R's posterior package, and as .npz for NumPy.
#include <fmt/compile.h>

#include <algorithm>
#include <cmath>

#include "host/core/digest.hpp"
#include "host/core/text.hpp"
#include "host/io/output_file.hpp"
#include "host/output/csv.hpp"
#include "host/output/npz.hpp"
#include "host/runtime/discovery.hpp"
#include "host/runtime/thread_pool.hpp"
#include "manychain/draws.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

constexpr std::size_t max_cell_length = 25;  // a double in full, and a comma

struct DrawChunk {
  std::size_t first_row;
  std::size_t rows;
  std::vector<double> values;
  std::vector<double> log_weights;  // if there are any
  std::string text;
};

bool is_weighted(const Draws& draws) { return draws.statistics.back() == "log_weight"; }

bool has_extension(const std::string& path, const char* extension) {
  return to_lower_case(path).ends_with(extension);
}

void require_known_extension(const std::string& path) {
  if (!has_extension(path, ".csv") && !has_extension(path, ".npz"))
    throw InputError("the file of draws must end in .csv or .npz, unlike " + quote(path));
}

void load_chunk(const Draws& draws, DrawChunk& chunk) {
  const std::size_t width = draws.statistics.size();
  std::vector<double> statistics(is_weighted(draws) ? chunk.rows * width : 0);
  chunk.values.resize(chunk.rows * draws.quantities.size());
  draws.read(chunk.first_row, chunk.rows, chunk.values.data(),
             statistics.empty() ? nullptr : statistics.data());
  chunk.log_weights.clear();
  for (std::size_t end = width; end <= statistics.size(); end += width)
    chunk.log_weights.push_back(statistics[end - 1]);
}

struct WriteContext {
  const Draws& draws;
  kernels::Workers& workers;
  const std::atomic<bool>* stop;
};

// One thread consumes the chunks in order, while the others load and prepare the next batch.
template <class Prepare, class Consume>
void for_each_chunk(const WriteContext& context, Prepare prepare, Consume consume) {
  const Draws& draws = context.draws;
  // Each chunk reads from every tile of the spool, so a larger spool gets larger chunks.
  const std::size_t numbers =
      std::clamp<std::size_t>(draws.rows() * draws.quantities.size() >> 12, 1 << 13, 1 << 21);
  const std::size_t rows = numbers / draws.quantities.size() + 1;
  const std::size_t batch_size = std::min<std::size_t>(4 * context.workers.threads(), 16);
  std::vector<DrawChunk> next;
  std::vector<DrawChunk> ready;
  for (std::size_t first = 0; first < draws.rows() || !ready.empty(); std::swap(ready, next)) {
    if (context.stop != nullptr && *context.stop) throw Interrupted("interrupted in writing the draws");
    next.resize(std::min(batch_size, (draws.rows() - first + rows - 1) / rows));
    for (DrawChunk& chunk : next) {
      chunk.first_row = first;
      chunk.rows = std::min(rows, draws.rows() - first);
      first += chunk.rows;
    }
    context.workers.for_each(1 + next.size(), 1, [&](std::size_t task) {
      if (task == 0) {
        std::ranges::for_each(ready, consume);
      } else {
        load_chunk(draws, next[task - 1]);
        prepare(next[task - 1]);
      }
    });
  }
}

// With every digit, and with R's names for what is not finite.
char* write_cell(char* next, double value) {
  if (value == 0 || value == 1) {
    *next++ = value == 0 ? '0' : '1';
  } else if (std::isfinite(value)) {
    next = fmt::format_to(next, FMT_COMPILE("{}"), value);
  } else {
    next = fmt::format_to(next, "{}", std::isnan(value) ? "NaN" : value > 0 ? "Inf" : "-Inf");
  }
  *next++ = ',';
  return next;
}

void format_rows(const Draws& draws, DrawChunk& chunk) {
  chunk.text.resize(chunk.rows * (draws.quantities.size() + 4) * max_cell_length);
  char* next = chunk.text.data();
  const double* value = chunk.values.data();
  for (std::size_t i = 0; i < chunk.rows; ++i) {
    const std::size_t row = chunk.first_row + i;
    next = fmt::format_to(next, FMT_COMPILE("{},{},{},"), row / draws.per_chain + 1,
                          row % draws.per_chain + 1, row + 1);
    for (std::size_t j = 0; j < draws.quantities.size(); ++j) next = write_cell(next, *value++);
    if (!chunk.log_weights.empty()) next = write_cell(next, chunk.log_weights[i]);
    next[-1] = '\n';
  }
  chunk.text.resize(next - chunk.text.data());
}

void write_csv(const WriteContext& context, File& file) {
  const Draws& draws = context.draws;
  std::string header = ".chain,.iteration,.draw";
  for (const std::string& name : draws.quantities) {
    // R would take a quantity of such a name for the column of that name.
    const bool is_reserved =
        name == ".chain" || name == ".iteration" || name == ".draw" || name == ".log_weight";
    header += ',' + quote_csv_text(is_reserved ? '\'' + name : name);
  }
  file.append(header + (is_weighted(draws) ? ",.log_weight\n" : "\n"));
  for_each_chunk(
      context, [&](DrawChunk& chunk) { format_rows(draws, chunk); },
      [&](const DrawChunk& chunk) { file.append(chunk.text); });
}

void write_npz(const WriteContext& context, NpzWriter& file) {
  const Draws& draws = context.draws;
  const auto append_all = [&](std::vector<double> DrawChunk::* numbers) {
    for_each_chunk(
        context, [](DrawChunk& /*chunk*/) {},
        [&](const DrawChunk& chunk) { file.append(view_bytes(std::span(chunk.*numbers))); });
  };
  file.add_strings("names", draws.quantities);
  file.begin_array("draws", "<f8", {draws.chains, draws.per_chain, draws.quantities.size()});
  append_all(&DrawChunk::values);
  if (is_weighted(draws)) {
    file.begin_array("log_weight", "<f8", {draws.chains, draws.per_chain});
    append_all(&DrawChunk::log_weights);
  }
  file.finish();
}

}  // namespace

void check_draws_path(const std::string& path, const std::vector<std::string>& others) {
  require_known_extension(path);
  const OutputFile probe(path, others);
}

void write_draws(const Draws& draws, const std::string& path, const std::atomic<bool>* stop,
                 std::optional<std::uint32_t> threads) {
  require_known_extension(path);
  ThreadPool pool(choose_thread_count(threads));
  OutputFile(path).write_with([&](File& file, const std::filesystem::path& temporary_path) {
    if (has_extension(path, ".csv")) return write_csv({draws, pool, stop}, file);
    NpzWriter archive(temporary_path, path);
    write_npz({draws, pool, stop}, archive);
  });
}

}  // namespace manychain
