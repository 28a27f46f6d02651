// The options of each command, bound by name to the fields of a Request. The programs and Python share this
// table, and only convert their own values to each setter's type.
#pragma once

#include <set>
#include <variant>

#include "host/api/request.hpp"

namespace manychain::api {

template <class Value>
using Setter = std::function<void(Value)>;

struct OptionBinding {
  std::string name;  // as format_option takes it
  std::variant<Setter<bool>, Setter<std::uint32_t>, Setter<std::uint64_t>, Setter<double>,
               Setter<std::string>, Setter<Source>, Setter<std::vector<std::string>>,
               Setter<std::vector<std::uint32_t>>, Setter<std::vector<double>>>
      setter;
  std::string help;
  std::string value_name{};     // the placeholder in the help, if the value's type does not imply it
  std::string negation_help{};  // for a flag whose false differs from its default
  bool is_model_option = false;
  bool is_hidden = false;  // no model that the command supports takes it
};

// The options of `command`. The setters refer to `request`, and may throw InputError.
std::vector<OptionBinding> bind_options(Command command, Request& request);

// `given_names` are the model options that were set. Throws InputError if the model is unknown, would ignore
// one of them, or needs another.
void check_model_options(const Request& request, const std::set<std::string>& given_names);

// Each throws InputError unless `text` is a value for the option `name`. Integers are decimal, also as in
// 1e6.
template <class Integer>
Integer parse_integer_option(std::string_view name, const std::string& text);
double parse_real_option(std::string_view name, const std::string& text);
std::size_t parse_choice_option(std::string_view name, const std::string& text,
                                const std::vector<std::string>& choices);  // returns the index

}  // namespace manychain::api
