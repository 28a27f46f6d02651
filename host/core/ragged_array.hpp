// Rows of different lengths in one allocation.
#pragma once

#include <numeric>
#include <span>
#include <vector>

namespace manychain {

template <class T>
struct RaggedArray {
  std::vector<std::size_t> starts{0};  // offsets into `items`, with a final sentinel
  std::vector<T> items{};

  // for_each_pair(add) must call add(row, item) for each item, in the same order each time.
  template <class ForEachPair>
  static RaggedArray group_by_row(std::size_t row_count, ForEachPair for_each_pair) {
    RaggedArray array{std::vector<std::size_t>(row_count + 2)};
    for_each_pair([&](std::size_t row, const T& /*item*/) { ++array.starts[row + 2]; });
    std::partial_sum(array.starts.begin(), array.starts.end(), array.starts.begin());
    array.items.resize(array.starts.back());
    for_each_pair([&](std::size_t row, const T& item) { array.items[array.starts[row + 1]++] = item; });
    array.starts.pop_back();
    return array;
  }

  std::size_t size() const { return starts.size() - 1; }
  std::span<const T> operator[](std::size_t row) const {
    return {items.data() + starts[row], items.data() + starts[row + 1]};
  }

  // Makes a row of the items that were appended since the last row.
  void close_row() { starts.push_back(items.size()); }

  template <class Range>
  void add_row(const Range& row) {
    items.append_range(row);
    close_row();
  }
};

}  // namespace manychain
