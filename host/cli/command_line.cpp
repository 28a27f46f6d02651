#include "host/cli/command_line.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "host/api/option_bindings.hpp"
#include "host/cli/command_text.hpp"
#include "host/core/text.hpp"

namespace manychain::cli {
namespace {

using api::Command;
using api::OptionBinding;
using api::Setter;

constexpr const char* help_footer = R"(Examples:
  manychain sample probit data.csv --response type --success Yes
  manychain compare probit data.csv --response type --kernels gibbs,metropolis,hmc --thin 1,10
  manychain compare potts 8x8 --values 4 --coupling 0.85 --kernels gibbs,metropolised-gibbs

Exit status: 0 trustworthy; 3 printed, but not to be trusted; 2 bad usage or input; 130 interrupted;
1 anything else.)";

template <class Value>
Value parse_value(const std::string& name, const std::string& text) {
  if constexpr (std::integral<Value>) {
    return api::parse_integer_option<Value>(name, text);
  } else if constexpr (std::floating_point<Value>) {
    return api::parse_real_option(name, text);
  } else {
    return text;
  }
}

template <class Value>
CLI::Option* add_option(CLI::App& app, const OptionBinding& binding, const Setter<Value>& setter) {
  const auto set = [setter, name = binding.name](const std::string& text) {
    setter(parse_value<Value>(name, text));
  };
  return app.add_option_function<std::string>(to_flag(binding.name), set, binding.help)
      ->type_name(std::integral<Value>          ? "N"
                  : std::floating_point<Value>  ? "X"
                  : std::same_as<Value, Source> ? "FILE"
                                                : "TEXT");
}

template <class Item>
CLI::Option* add_option(CLI::App& app, const OptionBinding& binding,
                        const Setter<std::vector<Item>>& setter) {
  const auto set = [setter, name = binding.name](const std::vector<std::string>& texts) {
    std::vector<Item> items;
    items.reserve(texts.size());
    for (const std::string& text : texts) items.push_back(parse_value<Item>(name, text));
    setter(std::move(items));
  };
  return app.add_option_function<std::vector<std::string>>(to_flag(binding.name), set, binding.help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("A,B");
}

CLI::Option* add_option(CLI::App& app, const OptionBinding& binding, const Setter<bool>& setter) {
  CLI::Option* const flag =
      app.add_flag_callback(to_flag(binding.name), std::bind_front(setter, true), binding.help);
  if (binding.negation_help.empty()) return flag;
  return flag->excludes(app.add_flag_callback(to_flag("no_" + binding.name), std::bind_front(setter, false),
                                              binding.negation_help));
}

OptionBinding bind_format(Format& format) {
  static const std::vector<std::string> names{"table", "json", "csv", "markdown", "latex"};
  const auto set = [&format](const std::string& text) {
    format = static_cast<Format>(api::parse_choice_option("format", text, names));
  };
  return {"format", Setter<std::string>(set), "Results on standard output",
          fmt::to_string(fmt::join(names, "|"))};
}

// Parsing adds the names of the model options that are given to `model_options`.
void add_options(CLI::App& app, const api::CommandInfo& info, CommandLine& command_line,
                 std::set<std::string>& model_options) {
  api::ModelRequest& model = command_line.request.model;
  if (!info.models.empty())
    app.add_option("MODEL", model.name, fmt::to_string(fmt::join(info.models, ", ")))
        ->required()
        ->type_name("");
  if (!info.models.empty() && info.command != Command::simulate) {
    app.add_option_function<std::string>(
           "INPUT", [&model](const std::string& path) { model.input = path; },
           "A CSV, UAI or JSON file (- for standard input), or ROWSxCOLUMNS for potts")
        ->type_name("");
  }
  std::vector<OptionBinding> bindings = api::bind_options(info.command, command_line.request);
  if (info.command != Command::simulate && info.command != Command::demo)
    bindings.push_back(bind_format(command_line.format));
  for (const OptionBinding& binding : bindings) {
    CLI::Option* const option =
        std::visit([&](const auto& setter) { return add_option(app, binding, setter); }, binding.setter);
    if (!binding.value_name.empty()) option->type_name(binding.value_name);
    if (!binding.is_model_option) continue;
    option->group(binding.is_hidden ? "" : "Options of the models")
        ->each([&model_options, name = binding.name](const std::string& /*text*/) {
          model_options.insert(name);
        });
  }
}

// Undoes the split at a comma inside a name such as y[1,2].
std::vector<std::string> rejoin_indices(const std::vector<std::string>& parts) {
  std::vector<std::string> names;
  for (const std::string& part : parts) {
    const bool is_inside_brackets =
        !names.empty() && std::ranges::count(names.back(), '[') > std::ranges::count(names.back(), ']');
    if (is_inside_brackets) {
      names.back() += ',' + part;
    } else {
      names.push_back(part);
    }
  }
  return names;
}

void reject_extra_arguments(const CLI::App& app) {
  const std::vector<std::string> extra_arguments = app.remaining();
  if (extra_arguments.empty()) return;
  const std::string& argument = extra_arguments.front();
  std::vector<std::string> choices;
  if (argument.starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) {
      if (option->nonpositional() && !option->get_group().empty()) choices.push_back(option->get_name());
    }
    throw InputError(describe_unknown_name("option", argument.substr(0, argument.find('=')), choices));
  }
  for (const CLI::App* command : app.get_subcommands({})) choices.push_back(command->get_name());
  throw InputError(choices.empty() ? "one word too many: " + quote(argument)
                                   : describe_unknown_name("command", argument, choices));
}

}  // namespace

std::optional<CommandLine> parse_command_line(const std::vector<std::string>& arguments, std::ostream& help) {
  CommandLine command_line;
  api::Request& request = command_line.request;
  std::set<std::string> model_options;
  CLI::App app("Posterior summaries and variance comparisons from thousands of independent Markov chains.",
               "manychain");
  app.set_version_flag("--version", "manychain " MANYCHAIN_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  app.get_formatter()->column_width(32);
  // Defining the options of every command would take 5% of a small run.
  for (const api::CommandInfo& info : api::get_commands()) {
    CLI::App& command = *app.add_subcommand(info.name, info.help);
    command.callback([&] { request.command = info.command; });
    if (std::ranges::contains(arguments, info.name)) add_options(command, info, command_line, model_options);
  }
  app.footer(help_footer);

  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& success) {
    app.exit(success, help);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  reject_extra_arguments(app);
  if (app.get_subcommands().empty())
    throw InputError("give a command, such as 'manychain demo'; --help lists them");
  reject_extra_arguments(*app.get_subcommands().front());
  api::check_model_options(request, model_options);
  request.get_run_options().quantities = rejoin_indices(request.get_run_options().quantities);
  request.format_invocation = std::bind_front(format_command_line, arguments);
  return command_line;
}

}  // namespace manychain::cli
