// The parts of a Result that all commands share.
#pragma once

#include "host/driver/driver.hpp"

namespace manychain {

// Calls `work`. After an interrupt or a timeout, stops `driver` and marks `result` as not converged. An
// interrupt is thrown again if there are no estimates.
void run_or_stop(Driver& driver, Result& result, const std::function<void()>& work);

// Fills in `result.run`, and adds the warnings about the device, the input and the diagnostics.
void add_run_record(const Driver& driver, Result& result);

// Does nothing unless plots were requested.
void add_plots(Driver& driver, Result& result);

// Marks `result` as not converged.
void add_failure(Result& result, std::string warning);

}  // namespace manychain
