// The packed sites of a group's chains, for samplers whose chains are all at the same site.
#pragma once

#include "kernels/exec/lookup.hpp"
#include "kernels/random/step_random.hpp"
#include "kernels/samplers/sampler_tables.hpp"

namespace manychain::kernels {

template <class Exec>
class SiteState {
 public:
  using UInt32Vec = typename Exec::UInt32Vec;
  using Words = typename Exec::template Array<uint32_t>;

  MANYCHAIN_INLINE SiteState(const SiteData& data, Words words) : data_(data), words_(words) {}

  MANYCHAIN_INLINE Words get_words() const { return words_; }
  MANYCHAIN_INLINE UInt32Vec get_value(uint32_t site) const { return data_.get_value(site, words_); }

  MANYCHAIN_INLINE void clear() const {
    for (uint32_t i = 0; i < data_.get_site_word_count(); ++i) words_.set(i, UInt32Vec(0));
  }

  MANYCHAIN_INLINE void set_value(uint32_t site, UInt32Vec value) const {
    const uint32_t shift = data_.get_bit_shift(site);
    const UInt32Vec others = words_[data_.get_word_index(site)] & UInt32Vec(~(data_.value_mask() << shift));
    words_.set(data_.get_word_index(site), others | value << static_cast<int>(shift));
  }

  MANYCHAIN_INLINE UInt32Vec compute_offset(const GraphNeighbour* neighbours, IndexRange scope) const {
    return compute_table_offset(data_, neighbours + scope.begin, neighbours + scope.end,
                                [&](uint32_t word) { return words_[word]; });
  }

  MANYCHAIN_INLINE void convert_values_to_ranks(const DomainTables& domains) const {
    for (uint32_t i = 0; i < domains.pruned_site_count; ++i) {
      const PrunedSite pruned = domains.pruned_sites[i];
      const UInt32Vec value = get_value(pruned.site);
      UInt32Vec rank(0);
      for (uint32_t entry = pruned.values.begin; entry + 1 < pruned.values.end; ++entry)
        rank = increment_where(value > UInt32Vec(domains.values[entry]), rank);
      set_value(pruned.site, rank);
    }
  }

  MANYCHAIN_INLINE void convert_ranks_to_values(const DomainTables& domains) const {
    for (uint32_t i = 0; i < domains.pruned_site_count; ++i) {
      const PrunedSite pruned = domains.pruned_sites[i];
      set_value(pruned.site, look_up<typename Exec::Lanes>(domains.values + pruned.values.begin,
                                                           pruned.values.end - pruned.values.begin,
                                                           get_value(pruned.site)));
    }
  }

  // Among each site's remaining values.
  MANYCHAIN_HOT_LOOP void draw_uniformly(const DomainTables& domains,
                                         const StepRandom<UInt32Vec>& random) const {
    for (uint32_t first = 0; first < data_.site_count; first += 4) {
      const RandomBlock<UInt32Vec> words = random.words(first / 4);
      unrolled<4>([&](int i) {
        if (first + i >= data_.site_count) return;
        const uint32_t count =
            domains.rank_counts != nullptr ? domains.rank_counts[first + i] : data_.max_cardinality;
        set_value(first + i, index_below(UInt32Vec(count), words[i]));
      });
    }
    convert_ranks_to_values(domains);
  }

 private:
  SiteData data_;
  Words words_;
};

}  // namespace manychain::kernels
