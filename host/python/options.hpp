// Converts Python's keyword arguments to the fields of a request.
#pragma once

#include <nanobind/nanobind.h>

#include "host/api/request.hpp"

namespace manychain::python {

// Makes the library's messages name options as keywords.
void set_keyword_spelling();

// The bytes of a path, or of str(value). Throws InputError if they contain a null character.
std::string to_text(nanobind::handle value);

// Accepts a Source or a path.
Source to_source(nanobind::handle value);

// Throws InputError for a keyword or a value that the command or the model does not take.
void set_options(api::Request& request, const nanobind::dict& keywords);

}  // namespace manychain::python
