// A result laid out for reading, before it is written in any one format.
#pragma once

#include "manychain/results.hpp"

namespace manychain {

struct TextTable {
  std::size_t text_column_count = 1;  // these hold names; the rest hold numbers, or fixed labels
  std::vector<std::string> header{};
  std::vector<std::vector<std::string>> rows{};  // an empty one separates groups
};

struct Document {
  std::vector<ModelFact> facts;
  std::vector<TextTable> tables;
  std::string legend;
  std::vector<std::string> conclusions;
  std::string diagnostics;
  std::vector<std::string> warnings;
};

std::vector<ModelFact> collect_facts(const RunRecord& run);
std::vector<ModelFact> collect_facts(const Calculation& result);

Document make_document(const SampleResult& result);
Document make_document(const CompareResult& result);
Document make_document(const ExactResult& result);
Document make_document(const OptimizeResult& result);
Document make_document(const EvaluateResult& result);
Document make_document(const ClaimsResult& result);
Document make_document(const std::vector<DeviceListing>& devices);

// Plain text leaves the warnings to standard error.
std::string render_text(const Document& document);
std::string render_markdown(const Document& document);
std::string render_latex(const Document& document);

}  // namespace manychain
