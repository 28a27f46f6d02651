// every_constraint.hpp as a model, from prebuilt modules.
#pragma once

#include "host/models/user_model.hpp"
#include "host/runtime/module_loader.hpp"

namespace manychain::test {

inline const std::string valid_json_data =
    R"({"scales": [[9, 9, 9], [0.5, 9, 9]], "N": 3, "picks": [1, 3, 1], "far": 1000, "error": 1, "note": "unused"})";

inline ModelPointer make_every_constraint_model(const std::string& json = valid_json_data,
                                                bool hand_gradient = false) {
  return load_user_model(
      {"every_constraint.hpp", ""}, parse_json_data(json, "data.json"),
      {.hand_gradient = hand_gradient, .instruction_set = "baseline"},
      [](const ModuleRecipe& /*recipe*/, const Device& device) {
        return get_built_in_module_path(
            "own-" + (device.is_gpu || device.backend == "emulated" ? device.backend : "baseline"));
      });
}

}  // namespace manychain::test
