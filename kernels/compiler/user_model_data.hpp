// A user's model as the host hands it to the kernels, and what the host asks of it beforehand.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "kernels/compiler/directory.hpp"

namespace manychain::kernels {

// How a parameter's values depend on its coordinates. A simplex has one coordinate fewer than values.
enum class Constraint : std::uint32_t { elementwise, ordered, simplex };

struct ParameterBlock {
  Constraint constraint;
  std::uint32_t values;

  constexpr std::uint32_t coordinates() const {
    return constraint == Constraint::simplex ? values - 1 : values;
  }
};

// One run of a model's function gives so many entries of its gradient.
inline constexpr int derivatives_per_pass = 5;

// A reported value is tracked as (value - offset) * inverse_unit.
struct ValueTransform {
  double offset;
  double inverse_unit;
};

struct UserModelData {
  using SizeClasses = std::integer_sequence<std::uint32_t>;
  static constexpr bool needs_all_registers = true;  // a user's function may be of any size

  std::uint32_t dimension;
  std::uint32_t parameter_value_count;
  std::uint32_t quantities;
  std::uint32_t arena_size;  // the numbers in all of the model's arrays
  std::uint32_t block_count;
  const ParameterBlock* blocks;

  const double* numbers;
  Directory directory;
  bool uses_hand_gradient;

  // The unconstrained coordinates are centre + scale * position. The scale is upper triangular, row by row,
  // or else it is its diagonal.
  const double* centre;
  const double* scale;
  bool is_diagonal;

  // With a diagonal scale, the position is first multiplied by I + basis diag(basis_excesses) basis'.
  std::uint32_t rank;
  const double* basis;  // column by column
  const double* basis_excesses;

  const ValueTransform* transforms;  // for each reported value
};

enum class ArgumentRole : std::uint8_t { other, outcome, location, scale };

// One argument of one call of a distribution. In a location-scale family the outcome comes first.
struct DensityArgument {
  const char* distribution;
  const char* name;
  double value;
  bool is_data;
  ArgumentRole role = ArgumentRole::other;
  int parameter_index = -1;                    // among the parameters' values, if it is one of them
  const char* violated_requirement = nullptr;  // a format string of `low` and `high`
  double low = 0;
  double high = 0;
};

// Receives every declaration of a model's function, in order. Any call may throw.
class Listener {
 public:
  virtual ~Listener() = default;

  // Indices are from 1 to `count` in the file, and from 0 here.
  virtual const double* on_data(const char* name, std::span<const int> shape, EntryKind kind, int count) = 0;
  // Returns the index of its first value.
  virtual int on_parameter(const char* name, ParameterBlock block, bool is_scalar) = 0;
  virtual void on_array(int size) = 0;
  virtual void on_report(const char* name, int index) = 0;  // the index of a scalar is -1
  virtual void on_bounded_value(int parameter_index) = 0;
  virtual void on_argument(const DensityArgument& argument) = 0;
  virtual void on_term(double value) = 0;  // where all unconstrained coordinates are 0
  [[noreturn]] virtual void throw_input_error(const char* name, const char* cause, double number,
                                              double limit) = 0;

  // Returns the unconstrained coordinate of the next value, whose bounds may be infinite.
  virtual double choose_coordinate(double /*low*/, double /*high*/) { return 0; }
};

}  // namespace manychain::kernels

// Runs the model's log density or its gradient once. Returns false if it has no such function.
extern "C" __attribute__((visibility("default"))) bool manychain_describe(
    manychain::kernels::Listener* listener, bool gradient);
