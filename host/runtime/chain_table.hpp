// Numbers on the host, with a row for each chain and a column for each slot.
#pragma once

#include <span>
#include <vector>

#include "host/io/archive.hpp"

namespace manychain {

class ChainTable {
 public:
  ChainTable() = default;
  ChainTable(std::size_t chain_count, std::size_t slot_count)
      : chain_count_(chain_count), values_(chain_count * slot_count) {}

  std::size_t get_chain_count() const { return chain_count_; }
  std::size_t get_slot_count() const { return chain_count_ == 0 ? 0 : values_.size() / chain_count_; }

  double& operator()(std::size_t chain, std::size_t slot) { return values_[slot * chain_count_ + chain]; }
  double operator()(std::size_t chain, std::size_t slot) const {
    return values_[slot * chain_count_ + chain];
  }

  // The columns are contiguous and consecutive.
  std::span<double> column(std::size_t slot) { return {&values_[slot * chain_count_], chain_count_}; }
  std::span<const double> column(std::size_t slot) const {
    return {&values_[slot * chain_count_], chain_count_};
  }

  void serialize(Archive& archive) {
    archive("chain_count", chain_count_);
    archive("values", values_);
  }

 private:
  std::size_t chain_count_ = 0;
  std::vector<double> values_;
};

}  // namespace manychain
