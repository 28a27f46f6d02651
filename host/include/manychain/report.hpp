// Results as text for people and for programs. Names from a user's file stay text in every format.
#pragma once

#include <string>
#include <vector>

#include "manychain/results.hpp"

namespace manychain {

enum class Format { table, json, csv, markdown, latex };

// CSV holds the main table alone, with every digit.
std::string render(const SampleResult& result, Format format);
std::string render(const CompareResult& result, Format format);
std::string render(const ExactResult& result, Format format);
std::string render(const OptimizeResult& result, Format format);
std::string render(const EvaluateResult& result, Format format);
std::string render(const ClaimsResult& result, Format format);
std::string render(const std::vector<DeviceListing>& devices, Format format);

// The model, its prior and the run, as the table's heading gives them.
std::string describe(const Result& result);
std::string describe(const Calculation& result);

// With the columns name and value.
std::string to_csv(const std::vector<NamedValue>& values);

// One page that needs no network. It has traces, densities and autocorrelations if the run was made
// with_plots. `command` is shown as the way to reproduce it.
std::string to_html(const SampleResult& result, const std::string& command);
std::string to_html(const CompareResult& result, const std::string& command);

// With control characters replaced, so that names from a file cannot drive a terminal.
std::string printable(std::string text);

}  // namespace manychain
