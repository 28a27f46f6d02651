// Results as JSON, in which NaN becomes null.
#pragma once

#include <nlohmann/json.hpp>

#include "manychain/results.hpp"

namespace manychain {

using Json = nlohmann::ordered_json;

Json to_json(const SampleResult& result);
Json to_json(const CompareResult& result);
Json to_json(const ExactResult& result);
Json to_json(const OptimizeResult& result);
Json to_json(const EvaluateResult& result);
Json to_json(const ClaimsResult& result);
Json to_json(const std::vector<DeviceListing>& devices);

}  // namespace manychain
