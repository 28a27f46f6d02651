// The only code that knows checkpoint format 1.
#pragma once

#include "host/io/archive.hpp"

namespace manychain {

// `fields` is a format 1 file between its header and its checksum. Returns the equivalent format 2 archive,
// which reads its arrays from `fields` in place. Throws ArchiveError.
ByteSource migrate_format_1(const ByteSource& fields);

}  // namespace manychain
