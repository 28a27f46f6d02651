// The draws that a kernel writes during a launch equal the state and sums after single steps.
#include <bit>

#include "host/models/uai_model.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/examples.hpp"

namespace manychain::test {
namespace {

// One buffer has the whole state of every chain. The other has some sums and the quantities of every third.
DrawBuffers make_draw_buffers(const ChainBatch& batch) {
  const std::uint32_t chain_count = batch.get_superchains().chain_count;
  return {{{.spacing = 3, .state_slot_count = batch.get_state_slot_count(), .kept_chain_count = chain_count},
           {.spacing = 2,
            .sum_slot_count = 3,
            .first_state_slot = batch.get_first_measured_slot(),
            .state_slot_count = batch.get_state_slot_count() - batch.get_first_measured_slot(),
            .chain_stride = 3,
            .kept_chain_count = (chain_count + 2) / 3}}};
}

using DrawValues = std::array<std::vector<std::uint64_t>, 2>;  // the bits of each buffer's columns

void append_columns(const ChainTable& table, std::vector<std::uint64_t>& bits) {
  for (std::size_t column = 0; column < table.get_slot_count(); ++column) {
    for (const double value : table.column(column)) bits.push_back(std::bit_cast<std::uint64_t>(value));
  }
}

DrawValues read_after_each_step(ChainBatch& batch, std::uint32_t step_count) {
  const DrawBuffers buffers = make_draw_buffers(batch);
  DrawValues values;
  for (std::uint32_t step = 1; step <= step_count; ++step) {
    batch.launch(1);
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const kernels::DrawBuffer& buffer = buffers[i];
      if (step % buffer.spacing != 0) continue;
      const ChainRange chains{0, buffer.kept_chain_count, buffer.chain_stride};
      append_columns(batch.read({Part::sums, 0, buffer.sum_slot_count, chains}), values[i]);
      append_columns(batch.read({Part::state, buffer.first_state_slot, buffer.state_slot_count, chains}),
                     values[i]);
    }
  }
  return values;
}

// The launches have no draw, a sole draw at the end, a sole draw before it, and several.
DrawValues draw_during_launches(ChainBatch& batch) {
  DrawValues values;
  for (const std::uint32_t step_count : {1, 1, 0, 2, 9}) {
    const LaunchResult result = batch.launch(step_count, make_draw_buffers(batch)).get();
    for (std::size_t i = 0; i < values.size(); ++i) append_columns(result.draws[i], values[i]);
  }
  return values;
}

void expect_buffered_draws_to_match(const Model& model, const ChainRequest& request, Device device,
                                    Precision precision) {
  SCOPED_TRACE(request.kernel);
  ChainBatch stepped = start_chains(model, request, device, precision);
  const DrawValues expected = read_after_each_step(stepped, 13);
  for (const std::size_t memory_bytes : {device.memory_bytes, 1UZ}) {  // the second gives one group to a wave
    device.memory_bytes = memory_bytes;
    ChainBatch buffered = start_chains(model, request, device, precision);
    EXPECT_TRUE(draw_during_launches(buffered) == expected) << memory_bytes << " bytes of memory";
    DrawValues sums;
    for (std::size_t i = 0; const ChainBatch* batch : {&stepped, &buffered})
      append_columns(batch->read({Part::sums, 0, batch->get_layout().slot_count(), {0, request.chains}}),
                     sums[i++]);
    EXPECT_TRUE(sums[0] == sums[1]) << memory_bytes << " bytes of memory";
  }
}

TEST_P(Conformance, DrawBuffersMatchSingleStepsInUnevenGroupsAndWaves) {
  const ModelPointer probit = make_random_regression(Link::probit, 41, 6).model();
  const ModelPointer graph = make_uai_model(make_random_graph({3, 2, 5, 4}, 7, 0, 1), {}, "graph");
  const std::vector<std::pair<ModelPointer, std::string>> cases{
      {probit, "gibbs"},
      {probit, "hmc:step-size=0.5:leapfrog=2"},
      {make_potts({4, 5, 3, 0.6}), "gibbs"},
      {make_potts({16, 16, 3, 0.3}), "gibbs:scan=checkerboard"},
      {graph, "zdnam:scan=random-order"},
      {graph, "tempered-gibbs"},
      {make_uai_model(make_random_forest({3, 2, 5, 4, 2}, 0, 1), {}, "forest"), "exact"},
      {make_gaussian({5, 0.6}), "tempered-gibbs"},
      {make_random_zip(35, 6, 1).model, "gibbs"}};
  for (const auto& [model, kernel] : cases)
    expect_buffered_draws_to_match(*model, {kernel, 37, {1, 2, 7}}, device(), GetParam().precision);
}

TEST_P(Conformance, DrawBuffersMatchSingleStepsWhenBlocksSplitRows) {
  const ModelPointer model = make_random_regression(Link::probit, 16411, 3).model();
  ChainBatch stepped = start(*model, {"gibbs", 7});
  ChainBatch buffered = start(*model, {"gibbs", 7});
  const LaunchResult result = buffered.launch(4, make_draw_buffers(buffered)).get();
  DrawValues actual;
  for (std::size_t i = 0; i < actual.size(); ++i) append_columns(result.draws[i], actual[i]);
  EXPECT_TRUE(actual == read_after_each_step(stepped, 4));
}

TEST_P(Conformance, DrawBufferCapacityBoundsLaunchLength) {
  const ModelPointer model = make_potts({4, 5, 3, 0.6});
  const auto get_max_step_count = [&](std::size_t memory_bytes) {
    Device limited = device();
    limited.memory_bytes = memory_bytes;
    ChainBatch batch = start_chains(*model, {"gibbs", 64}, limited, GetParam().precision);
    batch.launch(1);
    return batch.get_max_launch_step_count({{{.spacing = 5, .state_slot_count = 2, .kept_chain_count = 64}}});
  };
  constexpr std::size_t draw_bytes = sizeof(double) * 2 * 64;
  EXPECT_EQ(get_max_step_count(1), 4);
  EXPECT_GT(get_max_step_count(1 << 20), 5 * 100);
  EXPECT_LT(get_max_step_count(1 << 20), 5UZ * (1 << 20) / draw_bytes);
  EXPECT_LT(get_max_step_count(1UZ << 40), 5UZ * (64 << 20) / draw_bytes);
}

}  // namespace
}  // namespace manychain::test
