// The manychain program: a thin client of the library.
#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>

#include "host/cli/command_text.hpp"
#include "host/cli/program.hpp"

namespace {

// Page faults would take a fifth of a small run. So the heap grows once, and asks for huge pages.
void reserve_heap() {
  constexpr int huge_page = 2 << 20;
  constexpr int bytes = 12 * huge_page;
  mallopt(M_MMAP_THRESHOLD, bytes + 2 * huge_page);
  mallopt(M_TRIM_THRESHOLD, 2 * bytes);
  void* const block = std::aligned_alloc(huge_page, bytes);
  madvise(block, bytes, MADV_HUGEPAGE);
  std::free(block);
}

}  // namespace

int main(int argc, char** argv) {
  reserve_heap();
  manychain::cli::set_command_line_spelling();
  return manychain::cli::run_program({argv + std::min(argc, 1), argv + argc});
}
