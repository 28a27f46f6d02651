#include "host/compiler/compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <utility>

#include "host/compiler/process.hpp"
#include "host/core/spelling.hpp"
#include "host/core/text.hpp"
#include "host/io/file.hpp"
#include "host/runtime/module_loader.hpp"
#include "manychain/errors.hpp"

namespace manychain {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_diagnostic_line_count = 12;
constexpr std::size_t max_line_length = 300;
constexpr int newest_host_gcc = 15;  // the newest that nvcc 13.0 accepts
constexpr int oldest_host_gcc = 11;

std::string get_compiler_name(bool is_cuda) {
  const char* const configured = std::getenv(is_cuda ? "CUDACXX" : "CXX");
  if (configured != nullptr && *configured != '\0') return configured;
  return is_cuda ? "nvcc" : "c++";
}

std::vector<std::string> get_compiler_flags(const Device& device) {
  static const std::map<std::string, std::string> instruction_sets{MANYCHAIN_INSTRUCTION_SET_FLAGS};
  std::istringstream flag_stream(
      device.is_gpu ? "-arch=native --expt-relaxed-constexpr -fmad=false -Xlinker=-Bsymbolic "
                      "-Xcompiler=-fPIC,-fvisibility=hidden,-iquotemodel,-iquotekernel "
                      "-Xlinker=--exclude-libs,ALL main.cu"
                    : "-fPIC -fvisibility=hidden -pthread -ffp-contract=off -fno-math-errno "
                      "-fno-trapping-math -DMANYCHAIN_FORCE_INLINE -DHWY_COMPILE_ONLY_STATIC "
                      "-DHWY_DISABLE_PCLMUL_AES -Wl,-Bsymbolic -iquotemodel -iquotekernel main.cpp " +
                          instruction_sets.at(device.backend));
  // C++20, because one header serves both devices and nvcc 13.0 supports no later standard.
  std::vector<std::string> flags{
      "-std=c++20", "-O2",  "-w",  "-shared",   "-Iinclude", "-Iinclude/kernels/include",
      "-I.",        "-MMD", "-MF", "headers.d", "-o",        "module.so"};
  flags.insert(flags.end(), std::istream_iterator<std::string>(flag_stream), {});
  return flags;
}

// Prepends a #line directive, so that compiler diagnostics name the user's file and line numbers.
std::string add_line_directive(const UserSource& source) {
  std::string literal;
  for (const unsigned char character : fs::absolute(source.path).string())
    literal += fmt::format("\\{:03o}", character);
  return fmt::format("#line 1 \"{}\"\n{}\n", literal, source.text);
}

void write_file(const fs::path& path, const std::string& text) {
  if (!(std::ofstream(path) << text << std::flush)) throw std::runtime_error("cannot write " + path.string());
}

// Parses the prerequisites of a rule in make syntax.
std::vector<std::string> parse_prerequisites(const std::string& rule) {
  std::vector<std::string> names(1);
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const bool is_escaped = (rule[i] == '\\' || rule[i] == '$') && i + 1 < rule.size();
    const char character = rule[is_escaped ? ++i : i];
    if (character == '\n' || (character == ' ' && !is_escaped)) {
      names.emplace_back();
    } else {
      names.back() += character;
    }
  }
  return names;
}

// Returns the first error in `log`, with the lines of user code that led to it.
std::string extract_first_error(const std::string& log, const ModuleRecipe& recipe) {
  const auto is_user_line = [&](const std::string& line) {
    const auto is_in = [&](const std::optional<UserSource>& source) {
      return source && line.starts_with(fs::absolute(source->path).string());
    };
    return (is_in(recipe.model) || is_in(recipe.kernel) || line.starts_with("model/") ||
            line.starts_with("kernel/")) &&
           !line.contains(": In ");
  };
  std::vector<std::string> kept;
  std::istringstream lines(log);
  bool has_error = false;
  bool is_keeping = false;
  for (std::string line; std::getline(lines, line) && kept.size() < max_diagnostic_line_count;) {
    const bool is_error = line.contains("error") && !line.starts_with(' ');
    if (is_error && std::exchange(has_error, true)) break;
    is_keeping = is_error || is_user_line(line) || (is_keeping && line.starts_with("  "));
    if (is_keeping)
      kept.push_back(line.size() > max_line_length ? line.substr(0, max_line_length) + "..." : line);
  }
  return kept.empty() ? log.substr(0, max_line_length) : fmt::format("{}", fmt::join(kept, "\n"));
}

}  // namespace

UserSource UserSource::read(const std::string& path) {
  Source file(path);
  return {path, read_text(file)};
}

bool can_compile_for(const Device& device) {
  return find_program(get_compiler_name(device.is_gpu)).has_value();
}

ModuleBuild::ModuleBuild(const ModuleRecipe& recipe, const Device& device)
    : recipe_(recipe),
      is_cuda_(device.is_gpu),
      device_name_(device.name),
      flags_(get_compiler_flags(device)) {
  const std::optional<fs::path> program_path = find_program(get_compiler_name(is_cuda_));
  if (!program_path) {
    throw std::runtime_error(fmt::format(
        "a model or kernel of your own needs a compiler, and {} was not found. {}",
        quote(get_compiler_name(is_cuda_)),
        is_cuda_ ? "Install the CUDA toolkit, name nvcc in CUDACXX, or use " + format_option("device", "cpu")
                 : "Install g++ 16, or name one in CXX"));
  }
  compiler_ = *program_path;
  links_.emplace_back("include", get_module_directory() / "include");
  if (recipe.model) links_.emplace_back("model", get_parent_directory(recipe.model->path));
  if (recipe.kernel) links_.emplace_back("kernel", get_parent_directory(recipe.kernel->path));
}

std::string ModuleBuild::get_identity() const {
  const auto get_text = [](const std::optional<UserSource>& source) { return source ? source->text : ""; };
  const std::vector<std::string> parts{
      fs::canonical(compiler_).string(),
      std::to_string(fs::file_size(compiler_)),
      std::to_string(fs::last_write_time(compiler_).time_since_epoch().count()),
      fmt::format("{}", fmt::join(flags_, " ")),
      device_name_,
      get_module_directory().string(),  // prevents two releases from overwriting each other's header list
      make_main_source(),
      get_text(recipe_.model),
      get_text(recipe_.kernel)};
  return fmt::format("{}", fmt::join(parts, std::string(1, '\0')));
}

fs::path ModuleBuild::resolve(const std::string& header) const {
  for (const auto& [name, target] : links_) {
    if (header.starts_with(name + '/')) return target / header.substr(name.size() + 1);
  }
  return header;
}

std::string ModuleBuild::make_main_source() const {
  std::string source = fmt::format("#define MANYCHAIN_USER_DOUBLE_ONLY {}\n", recipe_.is_double_only);
  source += fmt::format("#define MANYCHAIN_USER_SAMPLER_SET {}\n", std::to_underlying(recipe_.sampler_set));
  if (recipe_.model) source += "#define MANYCHAIN_USER_MODEL <user_model.hpp>\n";
  if (recipe_.kernel) source += "#define MANYCHAIN_USER_KERNEL <user_kernel.hpp>\n";
  source += fmt::format("#define MANYCHAIN_{0}MODEL {1}\n#define MANYCHAIN_{0}MODEL_HEADER <{2}>\n",
                        recipe_.kernel ? "BASE_" : "", recipe_.model_template, recipe_.model_header);
  if (recipe_.kernel)
    source +=
        "#define MANYCHAIN_MODEL WithKernel\n#define MANYCHAIN_MODEL_HEADER "
        "<kernels/compiler/with_kernel.hpp>\n";
  source +=
      is_cuda_ ? "#include <kernels/launch/cuda_module.cu>\n" : "#include <kernels/launch/cpu_module.cpp>\n";
  return source +
         (recipe_.model && !recipe_.kernel && !is_cuda_ ? "#include <kernels/compiler/describe.cpp>\n" : "");
}

bool ModuleBuild::compile(const fs::path& directory, const std::string& source,
                          const std::optional<std::string>& extra_flag) const {
  write_file(directory / (is_cuda_ ? "main.cu" : "main.cpp"), source);
  fs::remove(directory / "log");
  std::vector<std::string> flags = flags_;
  if (extra_flag) flags.push_back(*extra_flag);
  return run_program(compiler_, flags, directory, "log");
}

std::optional<std::string> ModuleBuild::find_host_compiler_flag() const {
  const TemporaryDirectory directory;
  if (compile(directory.path(), "")) return std::nullopt;
  const std::string first_error =
      extract_first_error(read_file_bytes(directory.path() / "log").value_or(""), recipe_);
  for (int version = newest_host_gcc; version >= oldest_host_gcc; --version) {
    const std::string name = fmt::format("g++-{}", version);
    if (find_program(name) && compile(directory.path(), "", "-ccbin=" + name)) return "-ccbin=" + name;
  }
  throw std::runtime_error(
      fmt::format("the CUDA toolchain does not work: {} cannot compile an empty file. Before 13.4, nvcc "
                  "needs a g++ up to "
                  "{}; install one, or name it in NVCC_CCBIN. It reports: {}",
                  compiler_.string(), newest_host_gcc, first_error.substr(0, first_error.find('\n'))));
}

ModuleBuild::Output ModuleBuild::run() const {
  const TemporaryDirectory directory;
  for (const auto& [name, target] : links_) fs::create_directory_symlink(target, directory.path() / name);
  if (recipe_.model) write_file(directory.path() / "user_model.hpp", add_line_directive(*recipe_.model));
  if (recipe_.kernel) write_file(directory.path() / "user_kernel.hpp", add_line_directive(*recipe_.kernel));

  bool is_built = compile(directory.path(), make_main_source());
  if (!is_built && is_cuda_) {
    if (const std::optional<std::string> flag = find_host_compiler_flag())
      is_built = compile(directory.path(), make_main_source(), flag);
  }
  if (!is_built) {
    const UserSource& failed_source = recipe_.kernel ? *recipe_.kernel : recipe_.model.value();
    throw CompileError(failed_source.path.filename().string() + " does not compile:\n" +
                       extract_first_error(read_file_bytes(directory.path() / "log").value_or(""), recipe_));
  }
  Output output{read_file_bytes(directory.path() / "module.so").value(),
                parse_prerequisites(read_file_bytes(directory.path() / "headers.d").value())};
  std::erase_if(output.headers, [&](const std::string& header) { return resolve(header).is_relative(); });
  return output;
}

}  // namespace manychain
