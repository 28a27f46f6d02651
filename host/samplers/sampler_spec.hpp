// A sampler as the user names it, such as "hmc:leapfrog=10:step-size=0.3", and the reading of its options.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace manychain {

struct SamplerSpec {
  // Throws InputError unless each option is name=value, and is given once.
  explicit SamplerSpec(std::string typed_text);

  bool is_user_header() const { return name.ends_with(".hpp"); }  // then `name` is a path

  // The path of the user's header that it is or that it wraps.
  std::optional<std::string> find_header() const;

  [[noreturn]] void throw_input_error(const std::string& cause) const;

  std::string text;
  std::string name;
  std::map<std::string, std::string> options;
};

// Reading an option declares it, so a sampler's constructor is also its schema. Each function throws
// InputError for a value that is out of range.
class OptionReader {
 public:
  explicit OptionReader(const SamplerSpec& spec) : spec_(spec) {}

  std::optional<std::string> read_choice(const std::string& key, const std::vector<std::string>& choices);
  std::optional<bool> read_switch(const std::string& key);  // on or off
  std::optional<double> read_number(const std::string& key, double lowest, double highest);
  std::optional<std::uint32_t> read_integer(const std::string& key, std::uint32_t lowest,
                                            std::uint32_t highest);

  void reject_undeclared() const;

 private:
  const std::string* declare(const std::string& key);

  const SamplerSpec& spec_;
  std::vector<std::string> declared_keys_;
};

}  // namespace manychain
