// Which site each chain updates next.
#pragma once

#include "kernels/models/site_data.hpp"
#include "kernels/random/variates.hpp"

namespace manychain::kernels {

// `position` is the step's index in its sweep, and `words` is the chain's state.
template <class Words, class UInt32Vec>
MANYCHAIN_INLINE UInt32Vec select_next_site(const SiteData& data, Words words, uint32_t position,
                                            UInt32Vec random) {
  if (data.scan == Scan::random) return index_below(UInt32Vec(data.site_count), random);
  if (data.scan == Scan::fixed_order) return UInt32Vec(data.get_ordered_site(position));

  // One step of a Fisher-Yates shuffle of the chain's permutation of the sites.
  const Words unvisited = words.from(data.get_word_count() - data.site_count + position);
  const uint32_t count = data.site_count - position;
  const UInt32Vec index = index_below(UInt32Vec(count), random);
  const UInt32Vec site = unvisited.gather(count, index);
  unvisited.scatter_word(count, index, unvisited[0]);
  unvisited.set(0, site);
  return site;
}

}  // namespace manychain::kernels
