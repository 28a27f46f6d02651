// The members of LocalStore that copy chains between its grouped layout and tables on the host.
#include <algorithm>

#include "host/runtime/local_store.hpp"

namespace manychain {
namespace {

constexpr std::size_t doubles_per_tile = 1 << 18;  // so that a staged tile stays in cache

// Consecutive groups of a shard, and the chains of a ChainRange that are in them.
struct GroupTile {
  ChainRange chains;
  std::uint32_t begin_index;  // these two are indices in `chains`
  std::uint32_t end_index;
  std::uint32_t first_chain;  // of the first group
  std::uint32_t group_count;
  std::uint32_t group_width;

  // Calls visit(values, index, count) for each group that has some of the chains: it has `count` of them from
  // `index` on, and `values` points to the first one's lane. Groups are `group_size` doubles apart in `data`.
  template <class Visit>
  void for_each_group(double* data, std::size_t group_size, const Visit& visit) const {
    for (std::uint32_t index = begin_index; index < end_index;) {
      const std::uint32_t offset = chains.first + index * chains.stride - first_chain;
      const std::uint32_t group = offset / group_width;
      const std::uint32_t next =
          std::min(end_index, chains.count_before(first_chain + (group + 1) * group_width));
      visit(data + group * group_size + offset % group_width, index, next - index);
      index = next;
    }
  }
};

}  // namespace

// Calls visit(tile, stored) for tiles that cover the selected chains of this shard. `stored` points to the
// first selected slot of the tile's first group.
template <class Visit>
void LocalStore::for_each_tile(const Selection& selection, Visit visit) const {
  const ChainRange chains = selection.chains;
  const std::uint32_t width = sampler_.group_width;
  // Sparse chains get a tile each, so that the groups between them are not copied.
  const auto max_group_count = static_cast<std::uint32_t>(
      chains.stride > 16 * width ? 1 : doubles_per_tile / (std::size_t{selection.slots} * width + 1) + 1);
  const std::uint32_t end_index = chains.count_before(end_chain_);
  const auto get_group = [&](std::uint32_t index) {
    return (chains.first + index * chains.stride - first_chain_) / width;
  };
  for (std::uint32_t index = chains.count_before(first_chain_); index < end_index;) {
    const std::uint32_t first_group = get_group(index);
    const std::uint32_t group_count = std::min(max_group_count, get_group(end_index - 1) + 1 - first_group);
    const std::uint32_t first_chain = first_chain_ + first_group * width;
    const std::uint32_t next = std::min(end_index, chains.count_before(first_chain + group_count * width));
    visit(GroupTile{chains, index, next, first_chain, group_count, width},
          (selection.part == Part::state ? get_state() : get_sums()) +
              first_group * get_group_size(selection.part) + std::size_t{selection.first_slot} * width);
    index = next;
  }
}

void LocalStore::read_into(const Selection& selection, const std::shared_ptr<ChainTable>& table,
                           std::size_t first_column) {
  if (selection.slots == 0) return;
  Stream& stream = storage_device_.get_stream();
  const std::size_t width = sampler_.group_width;
  const std::size_t stored_size = get_group_size(selection.part);
  const std::size_t packed_size = selection.slots * width;
  const std::uint32_t first_index = selection.chains.count_before(first_chain_);
  const auto copy_group = [=](const double* values, std::uint32_t index, std::size_t count) {
    for (std::size_t slot = 0; slot < selection.slots; ++slot) {
      double* const destination = &(*table)(index - first_index, first_column + slot);
      for (std::size_t i = 0; i < count; ++i)
        destination[i] = values[slot * width + i * selection.chains.stride];
    }
  };
  for_each_tile(selection, [&](const GroupTile& tile, double* stored) {
    if (stream.is_host()) return tile.for_each_group(stored, stored_size, copy_group);
    const auto packed =
        std::make_shared_for_overwrite<double[]>(tile.group_count * packed_size);  // NOLINT(*-c-arrays)
    stream.download(packed,
                    {stored, packed_size * sizeof(double), stored_size * sizeof(double), tile.group_count});
    stream.add_callback([=] { tile.for_each_group(packed.get(), packed_size, copy_group); });
  });
}

Future<ChainTable> LocalStore::read(const Selection& selection) {
  const auto table = std::make_shared<ChainTable>(
      selection.chains.count_before(end_chain_) - selection.chains.count_before(first_chain_),
      selection.slots);
  read_into(selection, table, 0);
  return {storage_device_.get_stream(), table};
}

// Sets every slot of consecutive chains. The chain at `index` gets `slot_count` values, `slot_stride` apart
// from get_row(index) on, and then zeros. The lanes that pad the last group are copies of the last chain.
template <class GetRow>
void LocalStore::fill(Part part, ChainRange chains, std::size_t slot_count, std::size_t slot_stride,
                      GetRow get_row) {
  const DeviceBuffer& buffer = part == Part::state ? state_ : sums_;
  const std::size_t width = sampler_.group_width;
  const std::size_t group_size = get_group_size(part);
  const auto total_slot_count = static_cast<std::uint32_t>(group_size / width);
  const std::size_t padding = group_count_ * width - (end_chain_ - first_chain_);
  std::vector<const double*> rows(width);
  const auto fill_group = [&](double* values, std::size_t index, std::size_t count) {
    const std::size_t lane_count = count + (chains.first + index + count == end_chain_ ? padding : 0);
    for (std::size_t i = 0; i < lane_count; ++i) rows[i] = get_row(index + std::min(i, count - 1));
    for (std::size_t slot = 0; slot < total_slot_count; ++slot) {
      for (std::size_t i = 0; i < lane_count; ++i)
        values[slot * width + i] = slot < slot_count ? rows[i][slot * slot_stride] : 0;
    }
  };
  const bool overwrites_all = chains.first <= first_chain_ && chains.first + chains.count >= end_chain_;
  std::vector<double> staged;
  for_each_tile({part, 0, total_slot_count, chains}, [&](const GroupTile& tile, double* stored) {
    if (storage_device_.get_stream().is_host()) return tile.for_each_group(stored, group_size, fill_group);
    const auto first = static_cast<std::size_t>(stored - buffer.data<double>());
    staged.resize(tile.group_count * group_size);
    if (!overwrites_all) staged = buffer.download<double>(first, staged.size());
    tile.for_each_group(staged.data(), group_size, fill_group);
    buffer.upload(staged, first);
  });
}

void LocalStore::start(const std::vector<Start>& starts) {
  fill(Part::state, {0, blocks_.chain_count}, starts.front().size(), 1, [&](std::size_t chain) {
    // The inverse of Superchains::first_chain.
    return starts[((chain + 1) * starts.size() - 1) / blocks_.chain_count].data();
  });
}

void LocalStore::write(Part part, std::uint32_t first_chain, const ChainTable& table) {
  fill(part, {first_chain, static_cast<std::uint32_t>(table.get_chain_count())}, table.get_slot_count(),
       table.get_chain_count(),
       [&](std::size_t chain) { return table.get_slot_count() == 0 ? nullptr : &table.column(0)[chain]; });
}

}  // namespace manychain
