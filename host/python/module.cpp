// The module manychain._core. python/manychain/_core.pyi describes it.
#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <sstream>

#include "host/python/options.hpp"
#include "host/python/task.hpp"
#include "manychain/report.hpp"

namespace manychain::python {
namespace {

namespace nb = nanobind;
using api::Request;
using InputArray = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
using OutputArray = nb::ndarray<double, nb::c_contig, nb::device::cpu>;
using Column = std::tuple<std::string, InputArray, std::vector<std::string>, bool>;

std::string to_string(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
std::vector<double> to_vector(const InputArray& array) { return {array.data(), array.data() + array.size()}; }

// A message may quote bytes that are not UTF-8.
nb::object decode_utf8(std::string_view bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

void translate_exception(const std::exception_ptr& exception, void* /*unused*/) {
  const auto raise = [](const char* type, const std::exception& error) {
    PyErr_SetObject(nb::module_::import_("manychain.errors").attr(type).ptr(),
                    decode_utf8(error.what()).ptr());
  };
  try {
    std::rethrow_exception(exception);
  } catch (const CompileError& error) {
    raise("CompileError", error);
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const Interrupted& error) {
    raise("Interrupted", error);
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), decode_utf8(error.what())).ptr());
  }
}

Source make_table_source(const std::string& name, const std::vector<Column>& columns) {
  DataFrame frame;
  for (const auto& [column_name, values, levels, is_categorical] : columns)
    frame.push_back({column_name, to_vector(values), levels, is_categorical});
  return {std::move(frame), name};
}

ModelData to_model_data(nb::handle arrays) {
  ModelData data;
  for (const auto& [name, array] : nb::cast<std::map<std::string, InputArray>>(arrays))
    data[name] = {{array.shape_ptr(), array.shape_ptr() + array.ndim()}, to_vector(array)};
  return data;
}

void construct_request(Request* self, const std::string& command, nb::handle model, nb::handle data,
                       const nb::dict& keywords, const std::string& call_prefix) {
  const std::span commands = api::get_commands();
  const auto info = std::ranges::find(commands, command, &api::CommandInfo::name);
  if (info == commands.end()) throw std::invalid_argument("unknown command " + command);
  Request request{.command = info->command, .model = {.name = to_text(model)}};
  if (nb::isinstance<nb::dict>(data)) {
    request.model.user_data = to_model_data(data);
  } else if (!data.is_none()) {
    request.model.input = to_source(data);
  }
  set_options(request, keywords);
  request.format_invocation = [call_prefix](std::uint64_t seed) {
    return fmt::format("{}seed={})", call_prefix, seed);
  };
  new (self) Request(std::move(request));
}

nb::tuple run_simulation(const Request& request) {
  std::ostringstream data;
  const api::Simulation simulation = [&] {
    const nb::gil_scoped_release release;
    return api::simulate(request, data);
  }();
  nb::dict truth;
  for (const NamedValue& value : simulation.truth) truth[value.name.c_str()] = value.value;
  return nb::make_tuple(decode_utf8(data.view()), simulation.inspections, truth, simulation.seed);
}

void bind_request(nb::module_& module) {
  nb::class_<Source>(module, "Source")
      .def_static("from_text", [](const std::string& name,
                                  const nb::bytes& text) { return Source(to_string(text), name); })
      .def_static("from_columns", make_table_source);
  nb::class_<Request>(module, "Request")
      .def("__init__", construct_request, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def_rw("keeps_draws", &Request::keeps_draws)
      .def("make_demo_requests", api::make_demo_requests)
      .def("simulate", run_simulation);
}

nb::object render_result(const Task& task, Format format) {
  return decode_utf8(
      std::visit([&](const auto& result) { return render(result, format); }, task.get_result().value()));
}

// Returns (converged, partial, warnings) without rendering the result.
nb::tuple get_diagnostics(const Task& task) {
  const auto diagnostics = []<class Concrete>(const Concrete& result) {
    nb::list warnings;
    bool converged = true;
    bool is_partial = false;
    if constexpr (requires { result.warnings; }) {
      for (const std::string& warning : result.warnings) warnings.append(decode_utf8(warning));
      converged = result.converged;
    }
    if constexpr (requires { result.is_partial; }) is_partial = result.is_partial;
    return nb::make_tuple(converged, is_partial, warnings);
  };
  return std::visit(diagnostics, task.get_result().value());
}

void read_draws(const Draws& draws, const OutputArray& quantities, const OutputArray& statistics) {
  if (quantities.size() != draws.rows() * draws.quantities.size() ||
      statistics.size() != draws.rows() * draws.statistics.size())
    throw std::invalid_argument("the array sizes do not match the draws");
  const nb::gil_scoped_release release;
  draws.read(0, draws.rows(), quantities.data(), statistics.data());
}

void bind_task(nb::module_& module) {
  nb::enum_<Format>(module, "Format")
      .value("table", Format::table)
      .value("json", Format::json)
      .value("csv", Format::csv)
      .value("markdown", Format::markdown)
      .value("latex", Format::latex);
  nb::class_<Draws>(module, "Draws")
      .def_ro("chains", &Draws::chains)
      .def_ro("per_chain", &Draws::per_chain)
      .def_ro("quantities", &Draws::quantities)
      .def_ro("statistics", &Draws::statistics)
      .def("read", read_draws, nb::arg().noconvert(), nb::arg().noconvert());
  nb::class_<Task>(module, "Task")
      .def("__init__", [](Task* self, Request& request) { new (self) Task(std::move(request)); })
      .def("wait", &Task::wait, nb::call_guard<nb::gil_scoped_release>())
      .def("get_progress",
           [](const Task& task) {
             const Progress progress = task.get_progress();
             return nb::make_tuple(decode_utf8(progress.phase), progress.fraction);
           })
      .def("stop", &Task::stop)
      .def("rethrow_exception", &Task::rethrow_exception)
      .def("has_result", [](const Task& task) { return task.get_result().has_value(); })
      .def("requests_weighted_draws", &Task::requests_weighted_draws)
      .def("get_diagnostics", get_diagnostics)
      .def("render", render_result)
      .def(
          "get_draws",
          [](const Task& task, bool weighted) {
            return api::select_draws(std::get<SampleResult>(task.get_result().value()), weighted);
          },
          nb::rv_policy::reference_internal);
}

}  // namespace
}  // namespace manychain::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  module.attr("version") = MANYCHAIN_VERSION;
  manychain::python::set_keyword_spelling();
  nanobind::register_exception_translator(manychain::python::translate_exception);
  manychain::python::bind_request(module);
  manychain::python::bind_task(module);
}
