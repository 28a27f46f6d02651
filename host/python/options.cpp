#include "host/python/options.hpp"

#include <fmt/format.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "host/api/option_bindings.hpp"
#include "host/core/spelling.hpp"
#include "host/core/text.hpp"

namespace manychain::python {
namespace {

namespace nb = nanobind;
using api::Setter;

std::string format_keyword(std::string_view name, std::string_view value) {
  std::string keyword(name);
  std::ranges::replace(keyword, '.', '_');
  if (value.empty()) return keyword;
  return parse_number(value) ? fmt::format("{}={}", keyword, value) : fmt::format("{}='{}'", keyword, value);
}

bool is_sequence(nb::handle value) {
  return !nb::isinstance<nb::str>(value) && !nb::isinstance<nb::bytes>(value) &&
         nb::isinstance<nb::iterable>(value);
}

[[noreturn]] void throw_empty_value(const std::string& name) {
  throw InputError(name + " is empty; leave it out for the default");
}

template <class Value>
Value convert_scalar(const std::string& name, nb::handle value) {
  if (is_sequence(value))
    throw InputError(fmt::format("{} takes one value, not a {}", name, nb::inst_name(value).c_str()));
  if constexpr (std::is_arithmetic_v<Value>) {
    if (Value number{}; !nb::isinstance<nb::bool_>(value) && nb::try_cast(value, number, false))
      return number;
  }
  if constexpr (std::integral<Value>) {
    return api::parse_integer_option<Value>(name, to_text(value));  // NumPy's scalars, or a float such as 1e6
  } else if constexpr (std::floating_point<Value>) {
    return api::parse_real_option(name, to_text(value));
  } else if constexpr (std::same_as<Value, Source>) {
    return to_source(value);
  } else {
    std::string text = to_text(value);
    if (text.empty()) throw_empty_value(name);
    return text;
  }
}

// Each returns whether the option counts as given.
template <class Value>
bool set_option(const api::OptionBinding& binding, const Setter<Value>& setter, nb::handle value) {
  setter(convert_scalar<Value>(binding.name, value));
  return true;
}

template <class Item>
bool set_option(const api::OptionBinding& binding, const Setter<std::vector<Item>>& setter,
                nb::handle value) {
  std::vector<Item> items;
  for (const nb::handle item : is_sequence(value) ? nb::tuple(value) : nb::make_tuple(value))
    items.push_back(convert_scalar<Item>(binding.name, item));
  if (items.empty()) throw_empty_value(binding.name);
  setter(std::move(items));
  return true;
}

bool set_option(const api::OptionBinding& binding, const Setter<bool>& setter, nb::handle value) {
  const auto equals = [&](bool expected) { return !is_sequence(value) && value.equal(nb::bool_(expected)); };
  if (!equals(true) && !equals(false))
    throw InputError(fmt::format("{} takes True or False, not {}", binding.name, nb::repr(value).c_str()));
  setter(equals(true));
  return equals(true);
}

}  // namespace

void set_keyword_spelling() {
  set_spelling({format_keyword, [](std::string_view name) { return fmt::format("manychain.{}", name); }});
}

std::string to_text(nb::handle value) {
  const bool is_path = nb::hasattr(value, "__fspath__") || nb::isinstance<nb::bytes>(value);
  const nb::bytes bytes(
      nb::module_::import_("os").attr("fsencode")(is_path ? nb::borrow(value) : nb::str(value)));
  std::string text(bytes.c_str(), bytes.size());
  if (text.contains('\0')) throw InputError("an argument holds a null character");
  return text;
}

Source to_source(nb::handle value) {
  return nb::isinstance<Source>(value) ? std::move(nb::cast<Source&>(value)) : Source(to_text(value));
}

void set_options(api::Request& request, const nb::dict& keywords) {
  const std::vector<api::OptionBinding> bindings = api::bind_options(request.command, request);
  std::set<std::string> model_options;
  for (const auto& [keyword, value] : keywords) {
    const std::string name = to_text(keyword);
    const auto binding = std::ranges::find(bindings, name, &api::OptionBinding::name);
    if (binding == bindings.end()) {
      std::vector<std::string> choices;
      for (const api::OptionBinding& other : bindings) {
        if (!other.is_hidden) choices.push_back(other.name);
      }
      throw InputError(describe_unknown_name("option", name, choices));
    }
    const bool is_given =
        std::visit([&](const auto& setter) { return set_option(*binding, setter, value); }, binding->setter);
    if (is_given && binding->is_model_option) model_options.insert(name);
  }
  api::check_model_options(request, model_options);
}

}  // namespace manychain::python
