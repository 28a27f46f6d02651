#include "host/core/critical_values.hpp"

#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/students_t.hpp>

namespace manychain {

double student_t_upper_quantile(double tail_probability, double degrees_of_freedom) {
  return quantile(complement(boost::math::students_t(degrees_of_freedom), tail_probability));
}

double fisher_f_upper_quantile(double tail_probability, double numerator_degrees,
                               double denominator_degrees) {
  return quantile(
      complement(boost::math::fisher_f(numerator_degrees, denominator_degrees), tail_probability));
}

}  // namespace manychain
