// Reads and writes a different bit-packed site in each chain.
#pragma once

#include "kernels/exec/scalar_lanes.hpp"
#include "kernels/models/site_data.hpp"

namespace manychain::kernels {

// The site that each chain is about to update. `value` is `integer_value` in floating point.
template <class Exec>
struct Site {
  typename Exec::UInt32Vec index;
  typename Exec::UInt32Vec word;  // the packed word that holds it
  typename Exec::RealVec value;
  typename Exec::UInt32Vec cardinality;
  typename Exec::UInt32Vec integer_value;
};

template <class RealVec>
struct SiteMove {
  RealVec value;
  RealVec log_ratio;  // of the new state's density to the old one's
};

// A move, as needed to update the measured quantities. The model defines what `delta` measures.
template <class UInt32Vec, class Delta>
struct SiteChange {
  UInt32Vec from;
  UInt32Vec to;
  Delta delta;
};

// Whether a thread has several chains that are always at the same site, so that it can use vector loads.
template <class Exec>
MANYCHAIN_INLINE bool has_lockstep_scan(const SiteData& data) {
  return Exec::Lanes::per_thread > 1 && data.scan == Scan::fixed_order;
}

template <class Exec>
class PackedSites {
 public:
  using UInt32Vec = typename Exec::UInt32Vec;
  using RealVec = typename Exec::RealVec;
  using Words = typename Exec::template Array<uint32_t>;

  MANYCHAIN_INLINE PackedSites(const SiteData& data, Words words) : data_(data), words_(words) {}

  template <std::size_t Count>
  MANYCHAIN_INLINE std::array<UInt32Vec, Count> load_words(const std::array<UInt32Vec, Count>& sites) const {
    if (has_lockstep_scan<Exec>(data_))
      return transform_array(sites,
                             [&](UInt32Vec site) { return words_[data_.get_word_index(first_lane(site))]; });
    return words_.gather(data_.get_site_word_count(),
                         transform_array(sites, [&](UInt32Vec site) { return data_.get_word_index(site); }));
  }

  MANYCHAIN_INLINE UInt32Vec extract_value(UInt32Vec word, UInt32Vec site) const {
    return (word >> data_.get_bit_shift(site)) & UInt32Vec(data_.value_mask());
  }

  template <std::size_t Count>
  MANYCHAIN_INLINE std::array<UInt32Vec, Count> load_values(const std::array<UInt32Vec, Count>& sites) const {
    std::array<UInt32Vec, Count> values = load_words(sites);
    unrolled<Count>([&](int i) { values[i] = extract_value(values[i], sites[i]); });
    return values;
  }

  MANYCHAIN_INLINE Site<Exec> make_site(UInt32Vec index, UInt32Vec word, UInt32Vec cardinality) const {
    const UInt32Vec value = extract_value(word, index);
    return {index, word, convert<typename Exec::Scalar>(value), cardinality, value};
  }

  // `flipped_bits` is the exclusive or of the old value and the new one.
  MANYCHAIN_INLINE void set(const Site<Exec>& site, UInt32Vec flipped_bits) const {
    const UInt32Vec word = site.word ^ (flipped_bits << data_.get_bit_shift(site.index));
    if (has_lockstep_scan<Exec>(data_)) return words_.set(data_.get_word_index(first_lane(site.index)), word);
    words_.scatter_word(data_.get_site_word_count(), data_.get_word_index(site.index), word);
  }

 private:
  SiteData data_;
  Words words_;
};

}  // namespace manychain::kernels
