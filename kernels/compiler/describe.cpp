// Runs a user model once on the host, and passes its declarations to a Listener. A model's control flow can
// depend only on its data, so the indices that are checked here are those that every later run uses.
#include <deque>
#include <limits>
#include <optional>
#include <vector>

#include "kernels/compiler/checked_density.hpp"
#include "kernels/compiler/declarations.hpp"
#include "kernels/compiler/user_source.hpp"

namespace manychain::own {
namespace {

using kernels::EntryKind;
using kernels::Listener;
using Real = Dual<double, 0>;

struct Extent {
  Listener* listener;
  const char* name;
  int count;

  int check_index(int index) const {
    if (index < 0 || index >= count)
      listener->throw_input_error(name, "is indexed at {}, but it has {} entries, counted from 0", index,
                                  count);
    return index;
  }
};

template <class T>
struct CheckedData {
  const double* values;
  Extent rows;
  Extent columns;

  int size() const { return rows.count * columns.count; }
  T operator[](int i) const {
    return static_cast<T>(values[Extent{rows.listener, rows.name, size()}.check_index(i)]);
  }
  T operator()(int row, int column) const {
    return (*this)[rows.check_index(row) * columns.count + columns.check_index(column)];
  }
};

struct CheckedArray {
  Extent extent;
  std::vector<std::optional<double>>* values;
  int first_parameter_index = -1;

  int size() const { return extent.count; }
  void set(int i, const Real& entry) const { (*values)[extent.check_index(i)] = entry.parts[0]; }

  Real operator[](int i) const {
    const std::optional<double> value = (*values)[extent.check_index(i)];
    if (!value) extent.listener->throw_input_error(extent.name, "is read at {} before it is set", i, 0);
    Real entry = value.value_or(0);
    entry.parameter_index = first_parameter_index < 0 ? -1 : first_parameter_index + i;
    return entry;
  }
};

class DescribingPass : public Declarations<DescribingPass, Real> {
 public:
  explicit DescribingPass(Listener* listener) : listener_(listener) { detail::argument_listener = listener; }
  ~DescribingPass() { detail::argument_listener = nullptr; }

  double real(const char* name) { return *listener_->on_data(name, {}, EntryKind::reals, 0); }
  int integer(const char* name) {
    return static_cast<int>(*listener_->on_data(name, {}, EntryKind::integers, 0));
  }
  CheckedData<double> reals(const char* name, int size) {
    return read_array<double>(name, size, EntryKind::reals, 0);
  }
  CheckedData<int> integers(const char* name, int size) {
    return read_array<int>(name, size, EntryKind::integers, 0);
  }
  CheckedData<int> indices(const char* name, int size, int count) {
    return read_array<int>(name, size, EntryKind::indices, count);
  }

  CheckedData<double> reals(const char* name, int row_count, int column_count) {
    return {listener_->on_data(name, std::array{row_count, column_count}, EntryKind::reals, 0),
            {listener_, name, row_count},
            {listener_, name, column_count}};
  }

  CheckedArray array(int size) {
    listener_->on_array(size);
    return {{listener_, std::exchange(next_array_name_, "an array"), size}, &arrays_.emplace_back(size)};
  }

  void add(const Real& term) { listener_->on_term(term.parts[0]); }
  void report(const char* name, const Real& /*value*/) { listener_->on_report(name, -1); }
  void report(const char* name, int index, const Real& /*value*/) { listener_->on_report(name, index); }

  void add_slope(const Real& parameter, const Real& /*derivative*/) {
    if (parameter.parameter_index < 0)
      listener_->throw_input_error("add_slope", "takes a parameter first, and not an expression", 0, 0);
    listener_->on_term(0);
  }

  int declare(const char* name, Constraint constraint, int size, bool is_scalar) {
    const int min_size = constraint == Constraint::simplex ? 1 : 0;
    if (size < min_size)
      listener_->throw_input_error(name, "has the size {}, but needs {} or more", size, min_size);
    if (!is_scalar) next_array_name_ = name;
    return listener_->on_parameter(name, {constraint, static_cast<std::uint32_t>(size)}, is_scalar);
  }

  // At the coordinate 0, only the identity transform gives these three values.
  void on_parameter_value(const Real& value, const Real& value_derivative,
                          const Real& log_jacobian_derivative) {
    if (value.parts[0] != 0 || value_derivative.parts[0] != 1 || log_jacobian_derivative.parts[0] != 0)
      listener_->on_bounded_value(value.parameter_index);
  }

  // Applies to the next coordinate only.
  template <class Low, class High>
  void set_bounds(const Bounds<Low, High>& bounds) {
    if constexpr (Number<Low>) low_ = Real(bounds.low).parts[0];
    if constexpr (Number<High>) high_ = Real(bounds.high).parts[0];
  }

  Real next_coordinate() {
    return listener_->choose_coordinate(std::exchange(low_, -no_bound), std::exchange(high_, no_bound));
  }

 private:
  template <class T>
  CheckedData<T> read_array(const char* name, int size, EntryKind kind, int count) {
    return {listener_->on_data(name, std::array{size}, kind, count),
            {listener_, name, size},
            {listener_, name, 1}};
  }

  static constexpr double no_bound = std::numeric_limits<double>::infinity();

  Listener* listener_;
  double low_ = -no_bound;
  double high_ = no_bound;
  const char* next_array_name_ = "an array";
  std::deque<std::vector<std::optional<double>>> arrays_;
};

}  // namespace
}  // namespace manychain::own

bool manychain_describe(manychain::kernels::Listener* listener, bool gradient) {
  using namespace manychain::own;
  DescribingPass pass(listener);
  if (gradient) {
    run_gradient(pass);
  } else {
    run_log_density(pass);
  }
  return !gradient || HasHandGradient<DescribingPass>;
}
