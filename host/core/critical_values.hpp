// Upper quantiles of the test distributions. Boost.Math is slow to compile, so only one file includes it.
#pragma once

namespace manychain {

double student_t_upper_quantile(double tail_probability, double degrees_of_freedom);
double fisher_f_upper_quantile(double tail_probability, double numerator_degrees, double denominator_degrees);

}  // namespace manychain
